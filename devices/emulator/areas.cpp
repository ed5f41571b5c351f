#include "devices/emulator/areas.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace kernhone::emulator {

Areas::Areas(std::span<const Buffer> buffers, std::span<const Image* const> images) {
  for (const Buffer& buffer : buffers) {
    areas_.push_back({.span = buffer.span, .initialised = buffer.initialised, .name = buffer.name});
  }
  for (const Image* image : images) {
    for (const Variable& variable : image->variables.all()) {
      // A caller that wants to know what is touched of a global lists it as a buffer.
      const auto is_it = [&](const Area& area) { return area.span.address == variable.address; };
      if (const auto listed = std::ranges::find_if(areas_, is_it); listed != areas_.end()) {
        listed->space = variable.space;
        continue;
      }
      areas_.push_back({.span = {variable.address, variable.size},
                        .space = variable.space,
                        .initialised = variable.space != Space::shared,
                        .name = image->text + variable.name});
    }
    areas_.push_back({.span = {image->dynamic_shared, 0},
                      .space = Space::shared,
                      .initialised = false,
                      .name = "dynamic shared memory"});
  }
  for (Area& area : areas_) {
    by_address_.push_back(&area);
  }
  std::ranges::sort(by_address_, {},
                    [](const Area* area) { return std::pair(area->span.address, area->span.size); });
}

Area& Areas::dynamic_shared(const Image& image) { return *find(image.dynamic_shared, 0); }

Area* Areas::find(Address address, std::size_t size) {
  const auto after =
      std::ranges::upper_bound(by_address_, address, {}, [](const Area* area) { return area->span.address; });
  return after != by_address_.begin() && after[-1]->holds(address, size) ? after[-1] : nullptr;
}

const Area* Areas::nearest(Address address) const {
  // What a 32-bit index can reach.
  Address best = Address{1} << 35;
  const Area* found = nullptr;
  for (const Area& area : areas_) {
    const Span& span = area.span;
    const Address distance =
        address < span.address ? span.address - address : address - std::min(address, span.end());
    if (distance < best) {
      best = distance;
      found = &area;
    }
  }
  return found;
}

std::string position_text(const Area& area, Address address, std::size_t size) {
  if (area.holds(address, size)) {
    return fmt::format("`{}` at byte {}", area.name, address - area.span.address);
  }
  const bool under = address < area.span.address;
  return fmt::format(
      "{} {} `{}`, which holds {}",
      count_text(under ? area.span.address - address : address + size - area.span.end(), "byte"),
      under ? "before" : "past", area.name, count_text(area.span.size, "byte"));
}

}  // namespace kernhone::emulator
