#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

// Compiles a kernel just in time, and tunes it for each shape and each GPU. It needs C++17.
//
//     kernhone::jit::Kernel rmsnorm("rmsnorm.cu");
//     rmsnorm.launch(kernhone::jit::Stream::cuda(stream), rows, cols, x, weight, y, 1e-6f);
//
// Any number of threads may use one Kernel at once. Later releases keep source code working, but may need it
// compiled again.
#pragma GCC visibility push(default)
namespace kernhone::jit {

// All that this library throws. A second line of the message may say what to do.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Stream {
  enum class Api { cuda, hip, opencl };

  // A cudaStream_t or CUstream of the thread's current device, a hipStream_t, or a cl_command_queue.
  static Stream cuda(void* stream = nullptr) { return {Api::cuda, stream}; }
  static Stream hip(void* stream = nullptr) { return {Api::hip, stream}; }
  static Stream opencl(void* queue) { return {Api::opencl, queue}; }

  Api api;
  void* handle;
};

// What a launch does when no result is stored for its shape and device.
enum class Miss {
  // It waits for tuning.
  tune,
  // It uses the nearest stored result, or else the default configuration.
  nearest,
  // The same, until tuning has ended in the background.
  background,
};

struct Options {
  Miss on_miss = Miss::tune;
  // The most to try for one shape.
  std::size_t configurations = 64;
  // One word each, as in "-Iinclude" or "-DCAUSAL=1".
  std::vector<std::string> compiler_options;
  // The folder of results and compiled code. By default KERNHONE_JIT_CACHE, or else kernhone/jit under
  // XDG_CACHE_HOME.
  std::string cache;
  // Exported caches, which are only read.
  std::vector<std::string> shipped;
  // For a variant of a template: which instantiation, as in "step<float>".
  std::string instance;
  // Gets a line for each compilation, each search, and each trouble that the library goes on past. It may be
  // called from another thread, and must not use the Kernel.
  std::function<void(const std::string&)> log;
};

// How well a launch's configuration fits it.
enum class Match {
  exact,
  another_shape,
  // Tuned on this architecture, but with another model of GPU, driver or compiler.
  another_device,
  // The default configuration, or a variant's original kernel.
  untuned,
};

struct Choice {
  // Empty for a variant's original kernel.
  std::map<std::string, std::int64_t> configuration;
  Match match = Match::untuned;
};

// The original launch of a variant that `kernhone optimize` found. It goes before the kernel's arguments.
struct OriginalLaunch {
  struct Extent {
    std::uint32_t x = 1, y = 1, z = 1;
  };

  Extent grid;
  Extent block;
  std::uint32_t shared = 0;
};

namespace detail {

struct Argument {
  enum class Kind { integer, real, pointer, bytes, original_launch };

  template <class T>
  explicit Argument(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>, "a kernel cannot take this");
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      kind = Kind::integer;
      integer = static_cast<std::int64_t>(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      kind = Kind::real;
      real = static_cast<double>(value);
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
      kind = Kind::pointer;
      address = value;
    } else {
      kind = std::is_same_v<T, OriginalLaunch> ? Kind::original_launch : Kind::bytes;
      address = &value;
      size = sizeof value;
    }
  }

  Kind kind = Kind::integer;
  std::int64_t integer = 0;
  double real = 0;
  const void* address = nullptr;
  std::size_t size = 0;
};

}  // namespace detail

class __attribute__((visibility("hidden"))) Dispatcher;

// A Kernel with its arguments. It must not outlive the Kernel.
class Call {
 public:
  Match launch(Stream stream) const;
  // Does all that a launch would, tuning included, but starts nothing.
  Choice prepare(Stream stream) const;

 private:
  friend class Kernel;
  Call(Dispatcher& dispatcher, std::initializer_list<detail::Argument> arguments);

  Dispatcher* dispatcher_;
  std::vector<std::uint8_t> arguments_;
};

class Kernel {
 public:
  // A file with an `entry` line, or a variant in the folder of its MEP. Nothing is compiled yet.
  explicit Kernel(const std::string& file, Options options = {});
  Kernel(Kernel&& other) noexcept;
  Kernel& operator=(Kernel&& other) noexcept;
  // Ends any tuning. Its launches must have finished.
  ~Kernel();

  // Each is a number, a device pointer or a cl_mem, or a struct, and is copied.
  template <class... Arguments>
  Call bind(const Arguments&... arguments) const {
    return Call(*dispatcher_, {detail::Argument(arguments)...});
  }

  template <class... Arguments>
  Match launch(Stream stream, const Arguments&... arguments) const {
    return bind(arguments...).launch(stream);
  }

  // Until no tuning goes on in the background.
  void wait() const;

  // Adds this file's results, with their compiled code, to a folder for Options::shipped.
  void export_cache(const std::string& folder) const;

 private:
  std::unique_ptr<Dispatcher> dispatcher_;
};

}  // namespace kernhone::jit
#pragma GCC visibility pop
