#pragma once

#include <bit>
#include <string>
#include <vector>

#include "devices/device.hpp"
#include "devices/emulator/image.hpp"

namespace kernhone::emulator {

// The position of the `index`th thread or block, with x running fastest.
Dim3 position_in(const Dim3& extent, std::uint64_t index);

// The launch that is running, as messages name its parts.
struct Scene {
  const Image* image = nullptr;
  Geometry geometry;

  const Point& point(std::uint32_t index) const { return image->points.data[index]; }
  std::uint32_t warp_size() const { return static_cast<std::uint32_t>(image->warp_size); }
  std::uint32_t warp_of(std::uint32_t thread) const { return thread >> std::countr_zero(image->warp_size); }
  std::uint32_t lane_of(std::uint32_t thread) const { return thread & (warp_size() - 1); }
  // "variant.cu:7".
  const char* place(std::uint32_t index) const { return image->text + point(index).place; }
  // "thread (3,0,0)".
  std::string thread(std::uint32_t index) const;
  // "thread (3,0,0) of block (1,0,0)".
  std::string thread(std::uint32_t index, std::uint64_t block) const;
};

// "reads", "writes", "atomically updates".
const char* verb_of(const Point& point);

// Keeps one Finding for each kind and memory, and a few of each kind. A later one replaces the earlier.
void record(std::vector<Finding>& findings, Finding finding);

}  // namespace kernhone::emulator
