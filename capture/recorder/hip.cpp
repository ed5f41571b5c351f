// Preloaded into a HIP application on AMD, in front of the runtime.

#include <dlfcn.h>

#include <deque>

#include "capture/recorder/recorder.hpp"
#include "capture/recorder/runtime.hpp"
#include "kernel/hip_library.hpp"

namespace kernhone::recording {
namespace {

using hip::Handle;
using hip::runtime;

constexpr std::size_t written_at_once = 64;

// What the application's start-up code told the runtime.
struct Registered {
  void* module = nullptr;
  std::string symbol;
};

struct Variable {
  const void* on_host = nullptr;
  std::size_t size = 0;
};

// The time of a launch is that between two events on its stream.
struct Pending {
  Handle began = nullptr;
  Handle ended = nullptr;
  Timed timed;
};

struct State {
  std::recursive_mutex mutex;
  std::map<const void*, Registered> functions;
  std::map<std::pair<void*, std::string>, Variable> variables;
  std::deque<Pending> pending;
  // The last that was written. A `float` of milliseconds is too coarse to count from the first.
  Pending last;
  std::uint64_t launches = 0;
};

State& state() {
  static State& never_destroyed = *new State;
  return never_destroyed;
}

// The application must not find the recorder's failure with hipGetLastError.
bool succeeded(hip::Status status) {
  if (status != 0) {
    runtime().hipGetLastError();
  }
  return status == 0;
}

void write_ended();

Recorder* recorder() {
  static Recorder* const started = [] {
    std::atexit(write_ended);
    return start_recorder(write_ended);
  }();
  return started;
}

std::uint64_t nanoseconds_between(Handle first, Handle second) {
  float milliseconds = 0;
  const bool known =
      first != nullptr && succeeded(runtime().hipEventElapsedTime(&milliseconds, first, second));
  return known && milliseconds > 0 ? static_cast<std::uint64_t>(1e6 * milliseconds) : 0;
}

void write_ended() {
  const std::scoped_lock lock(state().mutex);
  std::deque<Pending>& pending = state().pending;
  std::vector<Timed> ended;
  for (; !pending.empty() && succeeded(runtime().hipEventQuery(pending.front().ended)); pending.pop_front()) {
    const Pending before = std::exchange(state().last, pending.front());
    Pending& now = state().last;
    now.timed.start = before.timed.end + nanoseconds_between(before.ended, now.began);
    now.timed.end = now.timed.start + nanoseconds_between(now.began, now.ended);
    ended.push_back(now.timed);
    if (before.ended != nullptr) {
      runtime().hipEventDestroy(before.began);
      runtime().hipEventDestroy(before.ended);
    }
  }
  if (!ended.empty()) {
    recorder()->write(ended);
  }
}

hip::Status profile(const Call& call, Way way, const std::function<hip::Status()>& forward) {
  const hip::Runtime& hip = runtime();
  if (state().pending.size() >= written_at_once) {
    write_ended();
  }
  const auto& g = call.geometry;
  Pending launch{.timed = {.order = state().launches++,
                           .symbol = call.symbol,
                           .blocks = std::uint64_t{g[0]} * g[1] * g[2],
                           .block = {g[3], g[4], g[5]},
                           .way = way}};
  const bool is_timed = runs_now(call.stream) && succeeded(hip.hipEventCreate(&launch.began)) &&
                        succeeded(hip.hipEventCreate(&launch.ended)) &&
                        succeeded(hip.hipEventRecord(launch.began, call.stream));
  // After a failure no call is made, since any would hide it from hipGetLastError.
  const hip::Status status = forward();
  if (status == 0 && is_timed && succeeded(hip.hipEventRecord(launch.ended, call.stream))) {
    state().pending.push_back(std::move(launch));
  }
  return status;
}

template <class Function>
Function* next(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(runtime().library, name));
}

hip::Status launch(const void* function, hip::Extent grid, hip::Extent block, void** arguments,
                   std::size_t shared, Handle stream, Way way, const std::function<hip::Status()>& forward) {
  const std::scoped_lock lock(state().mutex);
  const auto registered = state().functions.find(function);
  if (recorder() == nullptr || registered == state().functions.end()) {
    return forward();
  }
  const Call call{
      .symbol = registered->second.symbol.c_str(),
      .function = registered->second.module,
      .geometry = {grid.x, grid.y, grid.z, block.x, block.y, block.z, static_cast<std::uint32_t>(shared)},
      .stream = stream,
      .parameters = arguments};
  Camera* camera = recorder()->camera();
  if (camera == nullptr) {
    return profile(call, way, forward);
  }
  for (auto variable = state().variables.lower_bound({call.function, ""});
       variable != state().variables.end() && variable->first.first == call.function; ++variable) {
    camera->saw_variable(variable->first.second);
  }
  recorder()->guard([&] { camera->before(call); });
  const hip::Status status = forward();
  recorder()->guard([&] { camera->after(call, status == 0); });
  return status;
}

}  // namespace

// NOLINTBEGIN(performance-no-int-to-ptr): device memory has the host's kind of address
Block block_at(std::uint64_t address) {
  void* start = nullptr;
  std::size_t size = 0;
  return address != 0 &&
                 succeeded(runtime().hipMemGetAddressRange(&start, &size, reinterpret_cast<void*>(address)))
             ? Block{reinterpret_cast<std::uint64_t>(start), size}
             : Block();
}

void read_memory(void* to, std::uint64_t from, std::size_t size) {
  runtime().check(runtime().hipMemcpy(to, reinterpret_cast<void*>(from), size, hip::copy_by_address),
                  "copy an allocation");
}
// NOLINTEND(performance-no-int-to-ptr)

// A Call's function is its module here.
std::optional<Block> global_near(void* function, const std::string& symbol) {
  const auto variable = state().variables.find({function, symbol});
  void* address = nullptr;
  return variable != state().variables.end() &&
                 succeeded(runtime().hipGetSymbolAddress(&address, variable->second.on_host))
             ? std::optional(Block{reinterpret_cast<std::uint64_t>(address), variable->second.size, symbol})
             : std::nullopt;
}

void synchronize(const char* doing) { runtime().check(runtime().hipDeviceSynchronize(), doing); }

bool runs_now(void* stream) {
  int capture = 0;
  return stream == nullptr || (succeeded(runtime().hipStreamIsCapturing(stream, &capture)) && capture == 0);
}

}  // namespace kernhone::recording

using namespace kernhone;
using namespace kernhone::recording;

// The names and parameters are HIP's, and those of the calls that Clang adds to a program.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
#define KERNHONE_EXPORT extern "C" __attribute__((visibility("default")))

KERNHONE_EXPORT void __hipRegisterFunction(void* module, const void* on_host, char* function,
                                           const char* symbol, unsigned limit, void* thread, void* block,
                                           void* block_size, void* grid_size, int* warp_size) {
  const std::scoped_lock lock(state().mutex);
  state().functions[on_host] = {module, symbol};
  next(__hipRegisterFunction, __func__)(module, on_host, function, symbol, limit, thread, block, block_size,
                                        grid_size, warp_size);
}

KERNHONE_EXPORT void __hipRegisterVar(void* module, void* on_host, char* host_name, char* symbol,
                                      int is_extern, std::size_t size, int is_constant, int is_global) {
  const std::scoped_lock lock(state().mutex);
  state().variables[{module, symbol}] = {on_host, size};
  next(__hipRegisterVar, __func__)(module, on_host, host_name, symbol, is_extern, size, is_constant,
                                   is_global);
}

KERNHONE_EXPORT int hipLaunchKernel(const void* function, hip::Extent grid, hip::Extent block,
                                    void** arguments, std::size_t shared, Handle stream) {
  static auto* const real = next(hipLaunchKernel, __func__);
  return launch(function, grid, block, arguments, shared, stream, Way::plain,
                [&] { return real(function, grid, block, arguments, shared, stream); });
}

// With -fgpu-default-stream=per-thread. The null stream is then hipStreamPerThread.
KERNHONE_EXPORT int hipLaunchKernel_spt(const void* function, hip::Extent grid, hip::Extent block,
                                        void** arguments, std::size_t shared, Handle stream) {
  static auto* const real = next(hipLaunchKernel_spt, __func__);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Handle own = stream != nullptr ? stream : reinterpret_cast<Handle>(hip::stream_per_thread);
  return launch(function, grid, block, arguments, shared, own, Way::plain,
                [&] { return real(function, grid, block, arguments, shared, stream); });
}

KERNHONE_EXPORT int hipLaunchCooperativeKernel(const void* function, hip::Extent grid, hip::Extent block,
                                               void** arguments, unsigned shared, Handle stream) {
  static auto* const real = next(hipLaunchCooperativeKernel, __func__);
  return launch(function, grid, block, arguments, shared, stream, Way::cooperative,
                [&] { return real(function, grid, block, arguments, shared, stream); });
}

// It destroys every event.
KERNHONE_EXPORT int hipDeviceReset() {
  const std::scoped_lock lock(state().mutex);
  runtime().hipDeviceSynchronize();
  write_ended();
  state().last = {.timed = state().last.timed};
  return next(hipDeviceReset, __func__)();
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
