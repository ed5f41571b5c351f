#pragma once

#include "devices/backends.hpp"
#include "replay/lanes.hpp"

namespace kernhone::jit {

// Compares buffers where they lie, as a search would spend most of its time fetching them.
class Comparer {
 public:
  Comparer(const Backend& backend, Device& device);

  // Whether each floating-point value is within `absolute + relative * |expected|`, or the same NaN or
  // infinity, and each other value has the same bytes.
  bool agree(Address found, Address expected, const Lane& lane, double relative, double absolute);

 private:
  Device& device_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<Memory> verdict_;
};

}  // namespace kernhone::jit
