#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "devices/device.hpp"
#include "devices/emulator/image.hpp"

namespace kernhone::emulator {

// The smallest range that holds some accesses.
struct Hull {
  Address low = std::numeric_limits<Address>::max();
  Address high = 0;

  void add(Address address, std::size_t size) {
    low = std::min(low, address);
    high = std::max(high, address + size);
  }
  void add(Span span) {
    if (span.size > 0) {
      add(span.address, span.size);
    }
  }
  Span span() const { return low < high ? Span{low, high - low} : Span{}; }
};

// Memory that a kernel may touch: a buffer, a variable, dynamic shared memory or a thread's stack.
struct Area {
  Span span;
  Space space = Space::global;
  Hull read;
  Hull written;
  bool initialised = true;
  std::string name;

  bool holds(Address address, std::size_t size) const {
    return address - span.address <= span.size && size <= span.end() - address;
  }
};

// Every Area of one run but the stacks. They keep their places in memory.
class Areas {
 public:
  Areas(std::span<const Buffer> buffers, std::span<const Image* const> images);

  // The buffers come first, in their order.
  std::span<Area> all() { return areas_; }
  std::span<const Area> all() const { return areas_; }
  std::size_t index_of(const Area& area) const { return &area - areas_.data(); }
  Area& dynamic_shared(const Image& image);

  // The one that holds all of the access, or null.
  Area* find(Address address, std::size_t size);
  // Null if none is anywhere near.
  const Area* nearest(Address address) const;

 private:
  std::vector<Area> areas_;
  std::vector<Area*> by_address_;
};

// "`out` at byte 64", "8 bytes past `out`", "4 bytes before `out`".
std::string position_text(const Area& area, Address address, std::size_t size);

}  // namespace kernhone::emulator
