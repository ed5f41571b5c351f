#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel/device_info.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// What one kernel takes of a multiprocessor. 0 where the compiler does not say.
struct Resources {
  // For each thread.
  int registers = 0;
  int spilled_bytes = 0;
  // For each block, without the launch's dynamic shared memory.
  std::size_t static_shared = 0;
};

// A Program, compiled. A failure to compile is a Binary too.
struct Binary {
  bool ok = false;
  // The code is sound, but uses what this device cannot run; `log` says what.
  bool unsupported = false;
  std::string log;
  std::string image;
  // The symbols of the Program's entries and globals, in its order.
  std::vector<std::string> entries;
  std::vector<std::string> globals;
  int registers = 0;
  int spilled_bytes = 0;
  // For each entry, if the compiler says.
  std::vector<Resources> resources;
};

struct Span {
  Address address = 0;
  std::size_t size = 0;

  Address end() const { return address + size; }
};

// Device memory, freed with the object.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual Address address() const = 0;
};

// A loaded Binary.
class Module {
 public:
  virtual ~Module() = default;
  // Empty if the compiler dropped the variable as unused.
  virtual Span global(std::size_t index) const = 0;
  virtual Resources resources(std::size_t /*entry*/) const { return {}; }
};

struct Launch {
  const Module* module = nullptr;
  std::size_t entry = 0;
  Geometry geometry;
  // The bytes of each parameter.
  std::vector<Bytes> arguments;
};

// Memory that a run may touch, beside its module's globals and constants.
struct Buffer {
  std::string name;
  Span span;
  // False for scratch, where a read before a write is a Finding.
  bool initialised = true;
};

struct RunOptions {
  enum class Purpose {
    // Every thread runs. A device that can tell reports accesses out of bounds and divergent barriers.
    result,
    // The same, and races and uninitialised reads too.
    inspect,
    // Only the time matters. A device that estimates may run a sample of the blocks, or parts of them.
    time,
    // Only Execution::touched matters. The first and last blocks along each axis run, and a few between.
    extents,
  };

  Purpose purpose = Purpose::result;
  std::span<const Buffer> buffers;
  // Whether to empty the L2 cache first.
  bool cold = false;
  // With Purpose::inspect: whether to fill in Touched::loaded.
  bool lists_loads = false;
  // With Purpose::time: whether to fill in Execution::demand.
  bool finds_demand = false;
};

// Floating-point operations of one precision. A multiply-add is one of each, and a division or a maths
// function counts as one multiplication.
struct Operations {
  double additions = 0;
  double multiplications = 0;

  double all() const { return additions + multiplications; }
};

// What a launch asks of any GPU, however its work is arranged.
struct Demand {
  // Bytes of global memory, in whole sectors and each once: those read before they are written, those
  // written, and those touched at all.
  double read = 0;
  double written = 0;
  double footprint = 0;
  Operations singles;
  Operations doubles;
  // A loop that may end on its data was taken to run to its bound, so all of this may be far too high.
  bool overstated = false;
};

struct Execution {
  // After a fault the device may be unusable, and only a new process can go on.
  enum class Status { ok, bad_launch, fault, unsupported };

  Status status = Status::ok;
  std::string detail;
  // From the first launch's start to the last one's end. An estimate unless DeviceInfo::measured.
  double seconds = 0;
  // At most a few of each kind.
  std::vector<Finding> findings;

  // The rest is filled in only by a device that `observes`.
  std::optional<Counts> counts;
  // Summed over the launches.
  std::optional<Demand> demand;
  // For each of RunOptions::buffers, the smallest span that holds all its reads, and all its writes.
  struct Touched {
    Span read;
    Span written;
    // With Purpose::inspect: exactly the bytes that plain loads, plain stores and atomics reach, in order,
    std::vector<Span> loaded;
    std::vector<Span> stored;
    std::vector<Span> updated;
    // and whether data decides where the atomics go, as in a histogram.
    bool scatters = false;
    // With Purpose::extents: the sizes of all the writes that running every thread would make, estimated.
    double traffic = 0;
  };
  std::vector<Touched> touched;
  // With Purpose::time or extents: the memory accesses that running every thread would take, estimated.
  double accesses = 0;
  // With Purpose::extents: what was left out may write quite elsewhere. A thread was cut off, it used an
  // atomic's result as a work queue does, or it took a write's address from memory.
  bool erratic = false;
};

// Failures of a kernel are data. Anything else, such as running out of memory, throws Error.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  // Whether it sees every access, and so can fill in Findings, Counts and Touched.
  virtual bool observes() const = 0;

  virtual std::unique_ptr<Module> load(const Binary& binary) = 0;

  // Aligned to 256 bytes at least. The contents are undefined.
  virtual std::unique_ptr<Memory> allocate(std::size_t size) = 0;
  // The same in the host's pinned memory, if the device tells the two apart.
  virtual std::unique_ptr<Memory> allocate_on_host(std::size_t size) { return allocate(size); }
  // Memory at exactly these addresses, which are in order and do not overlap. Null if any is taken.
  virtual std::unique_ptr<Memory> map(std::span<const Span> spans) = 0;

  virtual void write(Address to, const void* from, std::size_t size) = 0;
  virtual void read(void* to, Address from, std::size_t size) = 0;
  virtual void copy(Address to, Address from, std::size_t size) = 0;
  virtual void fill(Address to, std::uint8_t byte, std::size_t size) = 0;
  virtual bool equal(Address a, Address b, std::size_t size) = 0;

  // In order, on one stream, and waits for them.
  virtual Execution run(std::span<const Launch> launches, const RunOptions& options) = 0;
  // What a timed run gives for a launch that does nothing, or 0 if it cannot tell.
  virtual double idle_seconds() { return 0; }
};

}  // namespace kernhone
