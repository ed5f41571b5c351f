#include "devices/emulator/census.hpp"

#include <cmath>

namespace kernhone::emulator {
namespace {

// Bytes of one Area, scaled up from the sample.
struct Tally {
  double regular = 0;
  double gathered = 0;

  // Addresses that come from memory are taken to fall at random, and so at times on each other.
  double within(Span hull) const {
    const auto room = static_cast<double>(hull.size);
    return room > 0 ? std::min(regular - room * std::expm1(-gathered / room), room) : 0;
  }
};

void add(Operations& sum, const Operations& part, double times) {
  sum.additions += part.additions * times;
  sum.multiplications += part.multiplications * times;
}

}  // namespace

void Census::count(std::span<const std::vector<Event>> threads) {
  Demand block;
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    for (const Event& event : threads[thread]) {
      const Point& point = scene_.point(event.point);
      if (point.kind == Point::Kind::block) {
        const auto& [additions, multiplications] = point.arithmetic;
        add(block.singles, {additions[0], multiplications[0]}, event.weight);
        add(block.doubles, {additions[1], multiplications[1]}, event.weight);
        block.overstated = block.overstated || (point.may_break && event.address != 0);
      } else if (event.size > 0) {
        touch(event, point, scene_.warp_of(thread));
      }
    }
  }
  blocks_.push_back(block);
}

void Census::touch(const Event& event, const Point& point, std::uint32_t warp) {
  const Area* area = areas_.find(event.address, event.size);
  if (area == nullptr || area->space != Space::global) {
    return;
  }
  const auto block = static_cast<std::uint32_t>(blocks_.size());
  const bool loads = point.kind == Point::Kind::load;
  const Sector first{
      .area = areas_.index_of(*area), .block = block, .warp = warp, .weight = event.weight, .read = loads};
  for (Address at = event.address / sector_size; at * sector_size < event.address + event.size; ++at) {
    Sector& sector = sectors_.try_emplace(at, first).first->second;
    sector.other_blocks = sector.other_blocks || sector.block != block;
    sector.other_warps = sector.other_warps || sector.warp != warp;
    sector.weight = std::min(sector.weight, event.weight);
    sector.written = sector.written || !loads;
    sector.gathered = sector.gathered || point.gathers;
  }
}

// A sector that one sampled block has to itself stands for one in each block that was left out. A sector that
// several share is taken to be common to all, and counts once.
void Census::add_to(Demand& demand, std::span<const SampledBlock> sample) const {
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    add(demand.singles, blocks_[i].singles, sample[i].blocks * sample[i].warps);
    add(demand.doubles, blocks_[i].doubles, sample[i].blocks * sample[i].warps);
    demand.overstated = demand.overstated || blocks_[i].overstated;
  }
  std::vector<Tally> read(areas_.all().size());
  std::vector<Tally> written(areas_.all().size());
  for (const auto& [at, sector] : sectors_) {
    const SampledBlock& block = sample[sector.block];
    const double bytes = double{sector_size} * sector.weight * (sector.other_blocks ? 1 : block.blocks) *
                         (sector.other_warps ? 1 : block.warps);
    double Tally::* const kind = sector.gathered ? &Tally::gathered : &Tally::regular;
    read[sector.area].*kind += sector.read ? bytes : 0;
    written[sector.area].*kind += sector.written ? bytes : 0;
  }
  for (std::size_t i = 0; i < read.size(); ++i) {
    const Area& area = areas_.all()[i];
    const double in = read[i].within(area.read.span());
    const double out = written[i].within(area.written.span());
    demand.read += in;
    demand.written += out;
    demand.footprint += std::max(in, out);
  }
}

}  // namespace kernhone::emulator
