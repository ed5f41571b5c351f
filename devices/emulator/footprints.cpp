#include "devices/emulator/footprints.hpp"

#include <bit>

namespace kernhone::emulator {
namespace {

using Word = std::uint64_t;
constexpr std::size_t word_bits = 64;

Word ones(std::size_t first, std::size_t count) { return ~Word{0} >> (word_bits - count) << first; }

std::vector<Span> spans_of(const Mapping& bits, Address base, Span hull) {
  std::vector<Span> spans;
  if (bits.span().size == 0 || hull.size == 0) {
    return spans;
  }
  for (std::size_t i = (hull.address - base) / word_bits; i * word_bits < hull.end() - base; ++i) {
    for (Word word = pointer_to<Word>(bits.span().address)[i]; word != 0;) {
      const std::size_t first = std::countr_zero(word);
      const std::size_t count = std::countr_one(word >> first);
      const Address address = base + i * word_bits + first;
      if (spans.empty() || spans.back().end() != address) {
        spans.push_back({address, 0});
      }
      spans.back().size += count;
      word &= ~ones(first, count);
    }
  }
  return spans;
}

}  // namespace

Footprints::Footprints(const Areas& areas, const RunOptions& options)
    : areas_(areas), with_loads_(options.lists_loads), footprints_(options.buffers.size()) {}

void Footprints::mark(const Area& area, const Point& point, Address address, std::size_t size) {
  if (areas_.index_of(area) >= footprints_.size()) {
    return;
  }
  Footprint& footprint = footprints_[areas_.index_of(area)];
  Mapping& bits = point.kind == Point::Kind::load    ? footprint.loaded
                  : point.kind == Point::Kind::store ? footprint.stored
                                                     : footprint.updated;
  if (bits.span().size == 0) {
    bits = Mapping((area.span.size / word_bits + 1) * sizeof(Word));
  }
  footprint.scatters = footprint.scatters || (point.kind == Point::Kind::atomic && point.gathers);
  for (std::size_t at = address - area.span.address, end = at + size; at < end;) {
    const std::size_t count = std::min(end - at, word_bits - at % word_bits);
    pointer_to<Word>(bits.span().address)[at / word_bits] |= ones(at % word_bits, count);
    at += count;
  }
}

void Footprints::report(std::span<Execution::Touched> touched) const {
  for (std::size_t i = 0; i < footprints_.size(); ++i) {
    const Address base = areas_.all()[i].span.address;
    touched[i].loaded = spans_of(footprints_[i].loaded, base, touched[i].read);
    touched[i].stored = spans_of(footprints_[i].stored, base, touched[i].written);
    touched[i].updated = spans_of(footprints_[i].updated, base, touched[i].written);
    touched[i].scatters = footprints_[i].scatters;
  }
}

}  // namespace kernhone::emulator
