// Preloaded into an OpenCL application, in front of the ICD loader.

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <deque>
#include <thread>

#include "capture/recorder/album.hpp"
#include "capture/recorder/recorder.hpp"
#include "capture/recorder/runtime.hpp"
#include "kernel/opencl_library.hpp"
#include "kernel/type.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"

namespace kernhone::recording {
namespace {

// OpenCL has no addresses, so each buffer of a launch gets a made-up stretch of this size.
constexpr std::uint64_t stretch = std::uint64_t{1} << 40;
constexpr std::size_t widest_chosen_block = 256;
constexpr std::size_t written_at_once = 256;
constexpr std::chrono::seconds patience(1);

struct Argument {
  // Empty for `__local` memory and for a null buffer.
  std::vector<std::uint8_t> bytes;
  std::uint64_t size = 0;
};

struct KnownKernel {
  std::vector<Argument> arguments;
  // Once it has been launched.
  std::string name;
  bool uses_svm = false;
};

struct Pending {
  cl_event event = nullptr;
  Timed timed;
};

struct State {
  std::recursive_mutex mutex;
  std::map<cl_kernel, KnownKernel> kernels;
  std::deque<Pending> pending;
  std::uint64_t launches = 0;
  // Those that the application has made and not yet set. Another thread may set one during a capture.
  std::atomic<int> open_user_events = 0;
  // Of the launch that the Camera is looking at.
  cl_command_queue queue = nullptr;
  std::span<const cl_event> waits;
  std::vector<cl_mem> buffers;
  bool is_enqueued = false;
};

State& state() {
  static State& never_destroyed = *new State;
  return never_destroyed;
}

void write_ended();

Recorder* recorder() {
  static Recorder* const started = [] {
    std::atexit(write_ended);
    return start_recorder(write_ended);
  }();
  return started;
}

void write_ended() {
  const OpenCl& cl = opencl();
  const std::scoped_lock lock(state().mutex);
  std::vector<Timed> ended;
  for (std::deque<Pending>& pending = state().pending; !pending.empty(); pending.pop_front()) {
    auto& [event, timed] = pending.front();
    if (opencl_value<cl_int>(cl.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) {
      break;
    }
    timed.start = opencl_value<cl_ulong>(cl.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
    timed.end = opencl_value<cl_ulong>(cl.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
    ended.push_back(std::move(timed));
    cl.clReleaseEvent(event);
  }
  if (!ended.empty()) {
    recorder()->write(ended);
  }
}

void note_program(cl_kernel kernel, cl_command_queue queue, const std::string& name) {
  const OpenCl& cl = opencl();
  auto* program = opencl_value<cl_program>(cl.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  auto* device = opencl_value<cl_device_id>(cl.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  std::string bytes;
  nlohmann::json::to_cbor(
      BuiltProgram{name, opencl_text(cl.clGetProgramInfo, program, CL_PROGRAM_SOURCE),
                   opencl_text(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS),
                   std::filesystem::current_path().string(),
                   opencl_text(cl.clGetDeviceInfo, device, CL_DEVICE_NAME)},
      bytes);
  write_whole(recorder()->folder() / (digest(bytes) + program_ending), bytes);
}

struct Ranges {
  cl_uint dimensions = 0;
  const std::size_t* offset = nullptr;
  const std::size_t* global = nullptr;
  const std::size_t* local = nullptr;
};

// Where the driver is left to choose the work-group, a patch's host code makes this same choice.
void read_ranges(const Ranges& ranges, Call& call) {
  call.geometry = {1, 1, 1, 1, 1, 1, 0};
  for (cl_uint axis = 0; axis < std::min(ranges.dimensions, 3U) && ranges.global != nullptr; ++axis) {
    const std::size_t global = ranges.global[axis];
    const std::size_t block =
        std::max<std::size_t>(ranges.local != nullptr ? ranges.local[axis]
                              : axis == 0             ? std::min(global & -global, widest_chosen_block)
                                                      : 1,
                              1);
    call.geometry.at(axis) = static_cast<std::uint32_t>(global / block);
    call.geometry.at(3 + axis) = static_cast<std::uint32_t>(block);
    if (global % block != 0 || global == 0 || (ranges.offset != nullptr && ranges.offset[axis] != 0)) {
      call.obstacle = "its range has an offset, or is not made of whole work-groups";
    }
  }
}

std::uint64_t address_of(cl_mem buffer) {
  const OpenCl& cl = opencl();
  auto* parent = opencl_value<cl_mem>(cl.clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  std::vector<cl_mem>& buffers = state().buffers;
  const std::size_t number =
      std::ranges::find(buffers, parent != nullptr ? parent : buffer) - buffers.begin();
  buffers.resize(std::max(buffers.size(), number + 1), parent != nullptr ? parent : buffer);
  return (number + 1) * stretch + opencl_value<std::size_t>(cl.clGetMemObjectInfo, buffer, CL_MEM_OFFSET);
}

// As a Workload has them: an address for each buffer, and a size for each piece of `__local` memory.
std::vector<std::uint8_t> packed_arguments(const KnownKernel& kernel, const Wish& wish, Call& call) {
  state().buffers.clear();
  std::vector<std::uint8_t> packed;
  for (std::size_t i = 0; i < wish.parameters.size(); ++i) {
    const auto [offset, size] = wish.parameters[i];
    const Argument argument = i < kernel.arguments.size() ? kernel.arguments[i] : Argument();
    packed.resize(offset + size);
    if (kernel.uses_svm || (argument.bytes.empty() ? sizeof argument.size : argument.size) != size) {
      call.obstacle =
          kernel.uses_svm ? "it is given shared virtual memory" : "its arguments do not fit its source";
    } else if (std::ranges::count(wish.pointers, offset) > 0) {
      cl_mem buffer = nullptr;
      std::ranges::copy(argument.bytes, reinterpret_cast<std::uint8_t*>(&buffer));
      const std::uint64_t address = buffer != nullptr ? address_of(buffer) : 0;
      std::memcpy(&packed[offset], &address, size);
    } else if (argument.bytes.empty()) {
      std::memcpy(&packed[offset], &argument.size, size);
      call.geometry[6] +=
          (argument.size + local_memory_alignment - 1) / local_memory_alignment * local_memory_alignment;
    } else {
      std::ranges::copy(argument.bytes, &packed[offset]);
    }
  }
  return packed;
}

// A function that OpenCL 1.2 lacks, or that the recorder only passes on.
template <class Function>
Function* looked_up(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(opencl().library, name));
}

// Earlier work may wait for a user event that the application sets only after this call. No query tells, so
// it gets a while to end.
void require_no_user_event_holds_up() {
  const OpenCl& cl = opencl();
  std::vector<cl_event> events(state().waits.begin(), state().waits.end());
  check_opencl(cl.clEnqueueMarkerWithWaitList(state().queue, 0, nullptr, &events.emplace_back()),
               "mark the queue");
  cl.clFlush(state().queue);
  const auto is_held_up = [&] {
    return state().open_user_events > 0 && std::ranges::any_of(events, [&](cl_event event) {
             return opencl_value<cl_int>(cl.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) >
                    CL_COMPLETE;
           });
  };
  const auto limit = std::chrono::steady_clock::now() + patience;
  while (is_held_up() && std::chrono::steady_clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const bool held_up = is_held_up();
  cl.clReleaseEvent(events.back());
  if (held_up) {
    throw Error("it waits for a user event");
  }
}

cl_int enqueue(cl_command_queue queue, cl_kernel kernel, const Ranges& ranges, cl_uint wait_count,
               const cl_event* waits, cl_event* event) {
  const OpenCl& cl = opencl();
  const auto forward = [&](cl_event* own) {
    return cl.clEnqueueNDRangeKernel(queue, kernel, ranges.dimensions, ranges.offset, ranges.global,
                                     ranges.local, wait_count, waits, own);
  };
  if (recorder() == nullptr || kernel == nullptr || queue == nullptr) {
    return forward(event);
  }
  const std::scoped_lock lock(state().mutex);
  KnownKernel& known = state().kernels[kernel];
  if (known.name.empty()) {
    known.name = opencl_text(cl.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    recorder()->guard([&] { note_program(kernel, queue, known.name); });
  }
  Call call{.symbol = known.name.c_str()};
  read_ranges(ranges, call);
  if (Camera* camera = recorder()->camera()) {
    const Wish* wish = camera->wish_for(known.name);
    const std::vector<std::uint8_t> packed =
        wish != nullptr ? packed_arguments(known, *wish, call) : std::vector<std::uint8_t>();
    call.packed = packed.data();
    state().queue = queue;
    state().waits = {waits, waits != nullptr ? wait_count : 0};
    state().is_enqueued = false;
    recorder()->guard([&] { camera->before(call); });
    const cl_int status = forward(event);
    state().is_enqueued = true;
    recorder()->guard([&] { camera->after(call, status == CL_SUCCESS); });
    return status;
  }
  cl_event own = nullptr;
  const cl_int status = forward(&own);
  if (status == CL_SUCCESS) {
    const auto& g = call.geometry;
    state().pending.push_back({own,
                               {.order = state().launches++,
                                .symbol = known.name,
                                .blocks = std::uint64_t{g[0]} * g[1] * g[2],
                                .block = {g[3], g[4], g[5]}}});
    if (event != nullptr) {
      cl.clRetainEvent(*event = own);
    }
    if (state().launches % written_at_once == 0) {
      write_ended();
    }
  }
  return status;
}

}  // namespace

Block block_at(std::uint64_t address) {
  const std::uint64_t number = address / stretch;
  return number == 0 || number > state().buffers.size()
             ? Block()
             : Block{number * stretch, opencl_value<std::size_t>(opencl().clGetMemObjectInfo,
                                                                 state().buffers[number - 1], CL_MEM_SIZE)};
}

std::optional<Block> global_near(void* /*function*/, const std::string& /*symbol*/) { return std::nullopt; }

void read_memory(void* to, std::uint64_t from, std::size_t size) {
  check_opencl(opencl().clEnqueueReadBuffer(state().queue, state().buffers.at(from / stretch - 1), CL_TRUE,
                                            from % stretch, size, to, 0, nullptr, nullptr),
               "read a buffer");
}

void synchronize(const char* doing) {
  if (state().open_user_events > 0 && !state().is_enqueued) {
    require_no_user_event_holds_up();
  }
  if (const std::span<const cl_event> waits = state().waits; !waits.empty()) {
    check_opencl(opencl().clWaitForEvents(waits.size(), waits.data()), doing);
  }
  check_opencl(opencl().clFinish(state().queue), doing);
}

bool runs_now(void* /*stream*/) { return true; }

}  // namespace kernhone::recording

using namespace kernhone;
using namespace kernhone::recording;

// The names and parameters are OpenCL's.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#define KERNHONE_EXPORT extern "C" __attribute__((visibility("default")))

KERNHONE_EXPORT cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                                      cl_command_queue_properties properties,
                                                      cl_int* status) {
  recorder();
  return opencl().clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, status);
}

KERNHONE_EXPORT cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                                    const cl_ulong* properties,
                                                                    cl_int* status) {
  recorder();
  std::vector<cl_ulong> list = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
  for (; properties != nullptr && properties[0] != 0; properties += 2) {
    if (properties[0] == CL_QUEUE_PROPERTIES) {
      list[1] |= properties[1];
    } else {
      list.insert(list.end(), properties, properties + 2);
    }
  }
  list.push_back(0);
  return looked_up(clCreateCommandQueueWithProperties, __func__)(context, device, list.data(), status);
}

KERNHONE_EXPORT cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  const cl_int status = opencl().clSetKernelArg(kernel, index, size, value);
  if (status == CL_SUCCESS && recorder() != nullptr && recorder()->camera() != nullptr) {
    const std::scoped_lock lock(state().mutex);
    std::vector<Argument>& arguments = state().kernels[kernel].arguments;
    arguments.resize(std::max<std::size_t>(arguments.size(), index + 1));
    const auto* bytes = static_cast<const std::uint8_t*>(value);
    arguments[index] = {{bytes, bytes != nullptr ? bytes + size : bytes}, size};
  }
  return status;
}

KERNHONE_EXPORT cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void* value) {
  const std::scoped_lock lock(state().mutex);
  state().kernels[kernel].uses_svm = true;
  return looked_up(clSetKernelArgSVMPointer, __func__)(kernel, index, value);
}

// Another kernel may get the same handle later. A driver may hold references of its own, so the count that it
// gives cannot tell when.
KERNHONE_EXPORT cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  cl_kernel kernel = opencl().clCreateKernel(program, name, status);
  const std::scoped_lock lock(state().mutex);
  state().kernels.erase(kernel);
  return kernel;
}

KERNHONE_EXPORT cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel* kernels,
                                                cl_uint* count) {
  cl_uint made = 0;
  const cl_int status = looked_up(clCreateKernelsInProgram, __func__)(program, room, kernels, &made);
  const std::scoped_lock lock(state().mutex);
  for (cl_uint i = 0; kernels != nullptr && i < std::min(made, room); ++i) {
    state().kernels.erase(kernels[i]);
  }
  if (count != nullptr) {
    *count = made;
  }
  return status;
}

KERNHONE_EXPORT cl_kernel clCloneKernel(cl_kernel source, cl_int* status) {
  cl_kernel kernel = looked_up(clCloneKernel, __func__)(source, status);
  const std::scoped_lock lock(state().mutex);
  state().kernels[kernel] = state().kernels[source];
  return kernel;
}

KERNHONE_EXPORT cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                              const std::size_t* offset, const std::size_t* global,
                                              const std::size_t* local, cl_uint wait_count,
                                              const cl_event* waits, cl_event* event) {
  return enqueue(queue, kernel, {dimensions, offset, global, local}, wait_count, waits, event);
}

KERNHONE_EXPORT cl_event clCreateUserEvent(cl_context context, cl_int* status) {
  cl_event event = looked_up(clCreateUserEvent, __func__)(context, status);
  state().open_user_events += event != nullptr ? 1 : 0;
  return event;
}

KERNHONE_EXPORT cl_int clSetUserEventStatus(cl_event event, cl_int value) {
  const cl_int status = looked_up(clSetUserEventStatus, __func__)(event, value);
  state().open_user_events -= status == CL_SUCCESS ? 1 : 0;
  return status;
}

// Events are read while their queue and its driver are still there.
KERNHONE_EXPORT cl_int clReleaseCommandQueue(cl_command_queue queue) {
  write_ended();
  return opencl().clReleaseCommandQueue(queue);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
