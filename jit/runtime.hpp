#pragma once

#include <map>
#include <memory>
#include <span>

#include "devices/backends.hpp"

namespace kernhone::jit {

// All of a machine that a stored result depends on.
struct Identity {
  DeviceInfo device;
  std::string driver;
  // "" if none is installed.
  std::string compiler;
};

// The innermost axis comes first.
struct TensorMap {
  std::size_t element_size = 0;
  std::vector<std::uint64_t> sizes;
  std::vector<std::uint32_t> box;
};
inline constexpr std::size_t tensor_map_size = 128;

// One launch, as a driver takes it.
struct Start {
  std::size_t entry = 0;
  Geometry geometry;
  void** arguments = nullptr;
  std::span<const std::size_t> sizes;
};

// A Binary in the application's context.
class Code {
 public:
  virtual ~Code() = default;
  virtual const Module& module() const = 0;
  virtual void launch(void* stream, const Start& start) = 0;
};

// The application's own context on one device. Its calls throw Error. Under OpenCL an Address is a cl_mem.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual const Identity& identity() const = 0;
  // What makes a child process open this device.
  virtual std::map<std::string, std::string> environment() const = 0;
  virtual std::unique_ptr<Code> load(const Binary& binary) = 0;

  // In the order of the stream.
  virtual Address allocate(void* stream, std::size_t size) = 0;
  virtual void release(void* stream, Address address) = 0;

  // False while the stream's work goes into a graph.
  virtual bool runs_now(void* /*stream*/) { return true; }
  // A number for a pointer that tells whether it overlaps others. Those of one launch are asked in turn,
  // with one list of `buffers`.
  virtual Address locate(Address pointer, std::vector<Address>& /*buffers*/) { return pointer; }
  // How far its allocation reaches before the pointer, and from it on.
  virtual std::pair<std::size_t, std::size_t> reach_of(Address pointer) = 0;
  // After all that is on the stream.
  virtual void read(void* stream, void* to, Address pointer, std::ptrdiff_t offset, std::size_t size) = 0;

  // Leaves the bytes alone if the device has no tensor maps.
  virtual void encode(const TensorMap& /*map*/, Address /*start*/, void* /*to*/) {}
};

struct Api {
  Backend (*backend)();
  // A number for the context and device in which work on this stream runs. It is asked at each launch.
  std::uint64_t (*place_of)(void* stream);
  // With a null stream, that of the Device which the process has opened.
  std::unique_ptr<Runtime> (*open)(void* stream);
};

// `place_of` and `open` are null where this build lacks the vendor's headers.
Api cuda_api();
Api hip_api();
Api opencl_api();

// In the order of Stream::Api.
std::span<const Api> apis();
const Api& api_named(std::string_view name);

}  // namespace kernhone::jit
