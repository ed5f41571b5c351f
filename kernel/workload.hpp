#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernel/type.hpp"

namespace kernhone {

using Address = std::uint64_t;
using Bytes = std::vector<std::uint8_t>;

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct Geometry {
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared = 0;
  // Whether all blocks are on the device at once, so that they can wait for each other.
  bool cooperative = false;

  bool operator==(const Geometry&) const = default;
};

// `count` values of one type. Bytes outside every region are untyped.
struct Region {
  std::size_t offset = 0;
  std::size_t count = 0;
  TypeId type = no_type;
};

struct Allocation {
  // How the kernel reaches it: "a", "mesh.cells", or a global's name.
  std::string name;
  // Where the application had it. A synthesised one has a made-up address.
  Address address = 0;
  std::size_t size = 0;
  // For a global variable, its index in Instance::globals.
  int global = -1;
  // The snapshots of its bytes before and after the launch. `after` is "" if it was not seen.
  std::string before;
  std::string after;
  std::vector<Region> regions;
  // Whether it is the host's pinned memory, which a GPU reaches across its bus.
  bool on_host = false;
};

// A pointer among the argument bytes.
struct Pointer {
  std::size_t at = 0;
  std::size_t allocation = 0;
  std::size_t offset = 0;
};

// One launch of one Instance.
struct Workload {
  // "launch 17 of 200".
  std::string name;
  bool synthesised = false;
  std::size_t instance = 0;
  Geometry geometry;
  // Laid out by Instance::slots.
  Bytes arguments;
  std::vector<Pointer> pointers;
  std::vector<Allocation> allocations;
  // Whether memory itself holds pointers, so that allocations must lie at their own addresses.
  bool needs_addresses = false;
  // How many of the application's launches it stands for. The search never sees one that stands for none.
  double launches = 1;
  // What it took in the application, or 0.
  double seconds = 0;
  // Whether most of its data had just been written, by an upload or another kernel.
  bool just_written = false;

  // Whether what it left in the application is known.
  bool has_result() const { return !allocations.empty() && !allocations[0].after.empty(); }
};

// What the emulator saw when it ran the original on a Workload whose extents may be far too large.
struct Survey {
  // Why it did not finish, or "".
  std::string failure;
  // Both are estimates for the whole launch.
  double accesses = 0;
  double seconds = 0;
  // Byte offsets, for each allocation; the end is excluded.
  struct Touched {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  std::vector<Touched> touched;
};

}  // namespace kernhone
