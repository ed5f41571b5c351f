#include "devices/opencl/device.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "devices/opencl/compile.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

// OpenCL has no addresses, so each buffer gets a made-up stretch of this size.
constexpr Address stretch = Address{1} << 38;
// NVIDIA's driver gives the size of the L1 caches as that of the last level.
constexpr std::size_t least_gpu_cache = std::size_t{64} << 20;
// CL_DEVICE_WARP_SIZE_NV and CL_DEVICE_WAVEFRONT_WIDTH_AMD.
constexpr std::array<cl_device_info, 2> warp_questions = {0x4003, 0x4043};

// With -cl-kernel-arg-info, NVIDIA's driver cannot compile a kernel that has no parameter.
constexpr const char* helper_source = R"(
__kernel void idle(int unused) {}
__kernel void differ(__global const uchar* a, ulong a_at, __global const uchar* b, ulong b_at, ulong size,
                     __global int* verdict) {
  a += a_at;
  b += b_at;
  const ulong words = (a_at | b_at) % 16 == 0 ? size / 16 : 0;
  int differs = 0;
  for (ulong i = get_global_id(0); i < words; i += get_global_size(0)) {
    differs |= any(((__global const int4*)a)[i] != ((__global const int4*)b)[i]);
  }
  for (ulong i = 16 * words + get_global_id(0); i < size; i += get_global_size(0)) {
    differs |= a[i] != b[i];
  }
  if (differs) {
    *verdict = 1;
  }
})";

struct OpenClBuffer {
  OpenClOwner<cl_mem> whole;
  std::size_t size = 0;
  // By offset. A kernel can be given only the start of a buffer, so a pointer into one needs a sub-buffer.
  std::map<std::size_t, OpenClOwner<cl_mem>> tails;
};

// By Address / stretch.
using Buffers = std::map<Address, OpenClBuffer>;

class OpenClMemory : public Memory {
 public:
  OpenClMemory(Buffers& buffers, Address number) : buffers_(buffers), number_(number) {}
  ~OpenClMemory() override { buffers_.erase(number_); }
  Address address() const override { return number_ * stretch; }

 private:
  Buffers& buffers_;
  Address number_;
};

template <class Value>
Bytes bytes_of(Value value) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(&value);
  return {first, first + sizeof value};
}

class OpenClDevice : public Device {
 public:
  OpenClDevice()
      : info_(describe_opencl_device(context_.device)), queue_(nullptr, cl_.clReleaseCommandQueue) {
    cl_int status = CL_SUCCESS;
    queue_.reset(
        cl_.clCreateCommandQueue(context_.handle.get(), context_.device, CL_QUEUE_PROFILING_ENABLE, &status));
    check_opencl(status, "make a queue");
  }

  const DeviceInfo& info() const override { return info_; }
  bool observes() const override { return false; }
  std::unique_ptr<Module> load(const Binary& binary) override {
    return std::make_unique<OpenClModule>(context_, binary);
  }

  std::unique_ptr<Memory> allocate(std::size_t size) override {
    cl_int status = CL_SUCCESS;
    // A pointer to the end of an allocation needs a sub-buffer that is not empty.
    OpenClOwner<cl_mem> whole(
        cl_.clCreateBuffer(context_.handle.get(), CL_MEM_READ_WRITE, size + 1, nullptr, &status),
        cl_.clReleaseMemObject);
    check_opencl(status, "allocate memory");
    const Address number = buffers_.empty() ? 1 : buffers_.rbegin()->first + 1;
    buffers_.emplace(number, OpenClBuffer{std::move(whole), size + 1});
    return std::make_unique<OpenClMemory>(buffers_, number);
  }

  std::unique_ptr<Memory> map(std::span<const Span> /*spans*/) override {
    throw Error("memory that holds pointers cannot be replayed with OpenCL");
  }

  void write(Address to, const void* from, std::size_t size) override {
    finish(size == 0 ? CL_SUCCESS
                     : cl_.clEnqueueWriteBuffer(queue_.get(), whole(to), CL_TRUE, to % stretch, size, from, 0,
                                                nullptr, nullptr));
  }
  void read(void* to, Address from, std::size_t size) override {
    finish(size == 0 ? CL_SUCCESS
                     : cl_.clEnqueueReadBuffer(queue_.get(), whole(from), CL_TRUE, from % stretch, size, to,
                                               0, nullptr, nullptr));
  }
  void copy(Address to, Address from, std::size_t size) override {
    finish(size == 0 ? CL_SUCCESS
                     : cl_.clEnqueueCopyBuffer(queue_.get(), whole(from), whole(to), from % stretch,
                                               to % stretch, size, 0, nullptr, nullptr));
  }
  void fill(Address to, std::uint8_t byte, std::size_t size) override {
    finish(size == 0 ? CL_SUCCESS
                     : cl_.clEnqueueFillBuffer(queue_.get(), whole(to), &byte, 1, to % stretch, size, 0,
                                               nullptr, nullptr));
  }

  bool equal(Address a, Address b, std::size_t size) override {
    int differs = 0;
    write(instruments().verdict->address(), &differs, sizeof differs);
    compare(a, b, size);
    read(&differs, instruments().verdict->address(), sizeof differs);
    return differs == 0;
  }

  Execution run(std::span<const Launch> launches, const RunOptions& options) override {
    if (options.cold) {
      const Address ballast = instruments().ballast->address();
      compare(ballast, ballast + info_.l2, info_.l2);
    }
    std::vector<OpenClOwner<cl_event>> events;
    cl_int started = CL_SUCCESS;
    for (std::size_t i = 0; i < launches.size() && started == CL_SUCCESS; ++i) {
      cl_event event = nullptr;
      started = start(launches[i], &event);
      events.emplace_back(event, cl_.clReleaseEvent);
    }
    if (const cl_int ended = cl_.clFinish(queue_.get()); ended != CL_SUCCESS) {
      return {.status = Execution::Status::fault, .detail = "it faulted: " + opencl_error(ended)};
    }
    if (started != CL_SUCCESS) {
      return {.status = Execution::Status::bad_launch, .detail = opencl_error(started)};
    }
    for (const auto& event : events) {
      if (const auto ended =
              opencl_value<cl_int>(cl_.clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
          ended < 0) {
        return {.status = Execution::Status::fault, .detail = "it faulted: " + opencl_error(ended)};
      }
    }
    const auto time = [&](const OpenClOwner<cl_event>& event, cl_profiling_info which) {
      return opencl_value<cl_ulong>(cl_.clGetEventProfilingInfo, event.get(), which);
    };
    const cl_ulong nanoseconds = events.empty() ? 0
                                                : time(events.back(), CL_PROFILING_COMMAND_END) -
                                                      time(events.front(), CL_PROFILING_COMMAND_START);
    return {.seconds = static_cast<double>(std::max<cl_ulong>(nanoseconds, 1)) * 1e-9};
  }

  double idle_seconds() override {
    const std::array launches = {Launch{.module = &instruments().helpers, .arguments = {bytes_of(0)}}};
    std::array<double, 15> times{};
    std::ranges::generate(times, [&] { return run(launches, {}).seconds; });
    std::ranges::sort(times);
    return times[times.size() / 4];
  }

 private:
  struct Instruments {
    Instruments(const OpenClContext& context, const Binary& binary) : helpers(context, binary) {}

    OpenClModule helpers;
    std::unique_ptr<Memory> verdict;
    std::unique_ptr<Memory> ballast;
  };

  Instruments& instruments() {
    if (!instruments_) {
      const Binary binary = compile_opencl(context_, helper_source, "", {"idle", "differ"});
      if (!binary.ok) {
        throw Error("OpenCL cannot compile: " + binary.log);
      }
      instruments_ = std::make_unique<Instruments>(context_, binary);
      instruments_->verdict = allocate(sizeof(int));
      instruments_->ballast = allocate(2 * info_.l2);
      fill(instruments_->ballast->address(), 0, 2 * info_.l2);
    }
    return *instruments_;
  }

  cl_mem whole(Address address) const { return buffers_.at(address / stretch).whole.get(); }

  void finish(cl_int status) const {
    check_opencl(status, "copy memory");
    check_opencl(cl_.clFinish(queue_.get()), "copy memory");
  }

  void compare(Address a, Address b, std::size_t size) {
    // On a CPU, work-items run one after another, and each should read its own stretch of memory.
    const bool is_wide = info_.warp > 1;
    const Launch launch{
        .module = &instruments().helpers,
        .entry = 1,
        .geometry = {.grid = {is_wide ? 8U * info_.sms : 1}, .block = {is_wide ? 128U : 1}},
        .arguments = {bytes_of(a / stretch * stretch), bytes_of(a % stretch), bytes_of(b / stretch * stretch),
                      bytes_of(b % stretch), bytes_of(size), bytes_of(instruments().verdict->address())}};
    check_opencl(start(launch, nullptr), "compare memory");
  }

  cl_int set_buffer(cl_kernel kernel, cl_uint index, Address address) {
    const auto buffer = buffers_.find(address / stretch);
    cl_mem start = buffer != buffers_.end() ? buffer->second.whole.get() : nullptr;
    if (const std::size_t offset = address % stretch; start != nullptr && offset > 0) {
      auto& [whole, size, tails] = buffer->second;
      if (!tails.contains(offset)) {
        const cl_buffer_region region{offset, size - offset};
        cl_int status = CL_SUCCESS;
        cl_mem tail = cl_.clCreateSubBuffer(start, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
        if (status != CL_SUCCESS) {
          return status;
        }
        tails.try_emplace(offset, tail, cl_.clReleaseMemObject);
      }
      start = tails.at(offset).get();
    }
    return cl_.clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&start));
  }

  cl_int start(const Launch& launch, cl_event* event) {
    const auto& module = *static_cast<const OpenClModule*>(launch.module);
    cl_kernel kernel = module.kernel(launch.entry);
    const std::string& kinds = module.kinds(launch.entry);
    cl_int status = kinds.size() == launch.arguments.size() ? CL_SUCCESS : CL_INVALID_KERNEL_ARGS;
    for (cl_uint i = 0; i < kinds.size() && status == CL_SUCCESS; ++i) {
      const Bytes& bytes = launch.arguments[i];
      std::uint64_t number = 0;
      std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
      const auto kind = static_cast<OpenClArgument>(kinds[i]);
      status = kind == OpenClArgument::value   ? cl_.clSetKernelArg(kernel, i, bytes.size(), bytes.data())
               : bytes.size() != sizeof number ? CL_INVALID_ARG_SIZE
               : kind == OpenClArgument::local ? cl_.clSetKernelArg(kernel, i, number, nullptr)
                                               : set_buffer(kernel, i, number);
    }
    // A driver need not refuse this before the kernel runs.
    if (opencl_value<cl_ulong>(cl_.clGetKernelWorkGroupInfo, kernel, context_.device,
                               CL_KERNEL_LOCAL_MEM_SIZE) > info_.shared) {
      return CL_OUT_OF_RESOURCES;
    }
    const auto& [grid, block, shared, cooperative] = launch.geometry;
    const std::array<std::size_t, 3> local = {block.x, block.y, block.z};
    const std::array global = {local[0] * grid.x, local[1] * grid.y, local[2] * grid.z};
    return status != CL_SUCCESS ? status
                                : cl_.clEnqueueNDRangeKernel(queue_.get(), kernel, 3, nullptr, global.data(),
                                                             local.data(), 0, nullptr, event);
  }

  const OpenCl& cl_ = opencl();
  OpenClContext context_;
  DeviceInfo info_;
  OpenClOwner<cl_command_queue> queue_;
  Buffers buffers_;
  std::unique_ptr<Instruments> instruments_;
};

}  // namespace

OpenClModule::OpenClModule(const OpenClContext& context, const Binary& binary)
    : program_(nullptr, opencl().clReleaseProgram), resources_(binary.resources) {
  const OpenCl& cl = opencl();
  std::string_view image = binary.image;
  while (kinds_.size() < binary.entries.size()) {
    image.remove_prefix(kinds_.emplace_back(image.substr(0, image.find('\n'))).size() + 1);
  }
  const auto* code = reinterpret_cast<const unsigned char*>(image.data());
  const std::size_t size = image.size();
  cl_int status = CL_SUCCESS;
  program_.reset(
      cl.clCreateProgramWithBinary(context.handle.get(), 1, &context.device, &size, &code, nullptr, &status));
  check_opencl(status, "load compiled code");
  check_opencl(cl.clBuildProgram(program_.get(), 1, &context.device, "", nullptr, nullptr),
               "load compiled code");
  for (const std::string& entry : binary.entries) {
    kernels_.emplace_back(cl.clCreateKernel(program_.get(), entry.c_str(), &status), cl.clReleaseKernel);
    check_opencl(status, "find a kernel");
  }
}

DeviceInfo describe_opencl_device(cl_device_id device) {
  const auto ask = opencl().clGetDeviceInfo;
  DeviceInfo info{.backend = "opencl",
                  .name = opencl_text(ask, device, CL_DEVICE_NAME),
                  .sms = static_cast<int>(opencl_value<cl_uint>(ask, device, CL_DEVICE_MAX_COMPUTE_UNITS)),
                  .warp = 1,
                  // The emulator, which checks what wins here, takes no more.
                  .max_threads = static_cast<int>(std::min<std::size_t>(
                      opencl_value<std::size_t>(ask, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024)),
                  .shared = opencl_value<cl_ulong>(ask, device, CL_DEVICE_LOCAL_MEM_SIZE),
                  .l2 = opencl_value<cl_ulong>(ask, device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
                  .memory = opencl_value<cl_ulong>(ask, device, CL_DEVICE_GLOBAL_MEM_SIZE)};
  for (const cl_device_info question : warp_questions) {
    info.warp = std::max(info.warp, static_cast<int>(opencl_value<cl_uint>(ask, device, question)));
  }
  // A CPU's last cache may be shared with far more cores than this process has, and is too large to empty.
  info.is_cpu = (opencl_value<cl_device_type>(ask, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  info.l2 =
      info.is_cpu ? std::clamp<std::size_t>(info.l2, 1 << 16, 1 << 22) : std::max(info.l2, least_gpu_cache);
  return info;
}

std::unique_ptr<Device> open_opencl_device() { return std::make_unique<OpenClDevice>(); }

}  // namespace kernhone
