#pragma once

#include <map>
#include <memory>

#include "replay/reference.hpp"

namespace kernhone {

// Compares results with a Reference whose tolerances are settled.
//
// A result that is not the original's bit for bit has to be fetched and compared value by value, which takes
// far longer than the kernel. But a variant's configurations mostly give each other's bits, so the last
// result that agreed stays on the device, with what was found about it.
class Precedents {
 public:
  Comparison compare(Device& device, const Arena& arena, const Reference& reference, const Module& module);

 private:
  struct Precedent {
    std::unique_ptr<Memory> bytes;
    Comparison comparison;
  };

  // By allocation.
  std::map<std::size_t, Precedent> agreed_;
};

}  // namespace kernhone
