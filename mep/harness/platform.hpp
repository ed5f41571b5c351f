#pragma once

#include <fstream>
#include <iterator>

#include "devices/device.hpp"

namespace kernhone {

// The Makefile chooses the file that defines these. `stem` is a built kernel's path without its ending.
std::unique_ptr<Device> open_device();
Binary binary_at(const std::string& stem);

inline std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace kernhone
