#pragma once

#include <vector>

#include "devices/emulator/areas.hpp"
#include "devices/emulator/mapping.hpp"

namespace kernhone::emulator {

// Exactly which bytes of each buffer a run stores to, updates atomically and, if asked, loads.
class Footprints {
 public:
  Footprints(const Areas& areas, const RunOptions& options);

  void add(const Area& area, const Point& point, Address address, std::size_t size) {
    if (point.kind != Point::Kind::load || with_loads_) {
      mark(area, point, address, size);
    }
  }
  // The hulls in `touched` must be complete.
  void report(std::span<Execution::Touched> touched) const;

 private:
  // A bit for each byte, mapped at the first access.
  struct Footprint {
    Mapping loaded;
    Mapping stored;
    Mapping updated;
    bool scatters = false;
  };

  void mark(const Area& area, const Point& point, Address address, std::size_t size);

  const Areas& areas_;
  bool with_loads_;
  std::vector<Footprint> footprints_;
};

}  // namespace kernhone::emulator
