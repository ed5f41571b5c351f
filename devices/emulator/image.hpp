#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "devices/emulator/include/operation.hpp"
#include "kernel/workload.hpp"

// What an instrumented shared object and the emulator that loads it know of each other.
namespace kernhone::emulator {

using Operation = KernhoneOperation;

inline constexpr std::uint64_t image_format = 3;
// A set of a warp's lanes.
using Lanes = std::uint64_t;
inline constexpr std::uint32_t widest_warp = 64;
inline constexpr std::uint32_t max_block_threads = 1024;
inline constexpr std::uint32_t max_block_warps = 32;
inline constexpr std::size_t max_dynamic_shared = std::size_t{256} << 10;

// What a GPU spends on a stretch of code, memory aside.
struct Work {
  float instructions = 0;
  // Those among them that need the double-precision unit, and the special-function unit.
  float doubles = 0;
  float specials = 0;
  // In cycles: the longest run of instructions that each need the one before.
  float chain = 0;
};

// The floating-point operations that a stretch of code asks for: in single precision, then in double.
struct Arithmetic {
  std::array<float, 2> additions{};
  std::array<float, 2> multiplications{};
};

// A place where a kernel calls the emulator. Points are numbered so that, of two lanes that have
// diverged, the one at the lower number is behind. The bytes are copied into the shared object.
struct Point {
  enum class Kind : std::uint8_t { block, load, store, atomic, barrier, other };

  Kind kind = Kind::other;
  // An atomic, or an access that takes part in a protocol of atomics or fences. Two of them never race.
  bool strong = false;
  bool is_volatile = false;
  // The optimiser made it out of several places in the source.
  bool merged = false;
  // Its address comes from memory.
  bool gathers = false;
  // It reads a kernel's parameter, which a GPU holds in constant memory.
  bool parameter = false;
  // A GPU has no single instruction for this atomic in shared memory.
  bool retries = false;
  // For a block: whether it needs the value of a load, so that a warp stalls in it. For an atomic: whether
  // its result is used.
  bool waits = false;
  std::uint8_t alignment = 1;
  // How many loads of its block must finish, one after another, before it can start.
  std::uint8_t stage = 0;
  // For a block that is a whole loop: how many iterations' loads a GPU's compiler puts in flight at once.
  std::uint8_t overlap = 1;
  // For the header of a loop that can be fast-forwarded: its tests of a counter, whether it also ends
  // in other ways, the iterations to sample, and those to leave at the end.
  std::uint8_t tests = 0;
  bool may_break = false;
  std::uint8_t window = 0;
  std::uint8_t tail = 0;
  // An atomic that is one only for the threads of its own block, as atomicAdd_block is.
  bool block_scope = false;
  // Equal for two accesses whose addresses differ by a constant.
  std::uint32_t stem = 0;
  // "variant.cu:7", as an offset into Image::text.
  std::uint32_t place = 0;
  Work work;
  Arithmetic arithmetic;
};

// Lives in the frame of the function that has the loop. One LoopTest for each test follows it.
struct LoopState {
  std::int64_t iterations;
  std::int64_t window_start;
};

struct LoopTest {
  // The counter less its bound, which the kernel writes at each test.
  std::int64_t distance;
  std::int64_t previous;
  std::int64_t step;
};

// From here on, every field is 64 bits wide, as the instrumenter writes them as arrays of integers.
template <class T>
struct List {
  const T* data;
  std::uint64_t size;

  std::span<const T> all() const { return {data, size}; }
};

enum class Space : std::uint64_t { global, shared, constant, local };

struct Variable {
  Address address;
  std::uint64_t size;
  std::uint64_t name;
  Space space;
};

struct Entry {
  void (*call)(const void* const* arguments);
  std::uint64_t max_threads;
  // A guess, for occupancy.
  std::uint64_t registers;
  List<std::uint64_t> parameter_sizes;
  List<std::uint64_t> shared_sizes;
};

class Machine;

// The emulator fills this in, and the kernel reads it.
struct Port {
  Machine* machine;
  void (*access)(Machine*, std::uint32_t point, Address address, std::uint64_t size);
  void (*enter)(Machine*, std::uint32_t point);
  // Takes the place of `enter` at a loop's header. Returns the number of iterations to leave out.
  std::int64_t (*iterate)(Machine*, std::uint32_t point, std::uint32_t first, LoopState* state);
  std::int64_t (*meet)(Machine*, std::uint32_t point, Operation operation, Lanes mask, std::int64_t value,
                       std::int32_t lane, std::int32_t width);
  // `assertion` is null for a trap.
  void (*fail)(Machine*, std::uint32_t point, const char* assertion);
  std::int32_t (*print)(Machine*, std::uint32_t point, const char* format, const char* arguments);
  Dim3 thread;
  Dim3 block;
  Dim3 block_size;
  Dim3 grid_size;
};

struct Image {
  std::uint64_t format;
  Port* port;
  const char* text;
  Address dynamic_shared;
  List<Point> points;
  List<Variable> variables;
  List<Entry> entries;
  // For each of the Program's globals, its index in `variables`.
  List<std::uint64_t> globals;
  // The width that the code was compiled for.
  std::uint64_t warp_size;
};

inline constexpr const char* image_symbol = "kernhone_image";

}  // namespace kernhone::emulator
