#include "devices/cuda/gpu.hpp"

#include <algorithm>
#include <array>

#include "devices/cuda/helpers.hpp"
#include "devices/cuda/memory.hpp"
#include "kernel/cuda_driver.hpp"

namespace kernhone {
namespace {

CUresult start(CUfunction function, const Geometry& geometry, void** arguments) {
  const auto& [grid, block, shared, cooperative] = geometry;
  if (shared > 0) {
    driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                static_cast<int>(shared));
  }
  if (cooperative) {
    return driver().cuLaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                              shared, nullptr, arguments);
  }
  return driver().cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, nullptr,
                                 arguments, nullptr);
}

CUresult start(const Launch& launch) {
  std::vector<void*> arguments(launch.arguments.size());
  std::ranges::transform(launch.arguments, arguments.begin(),
                         [](const Bytes& bytes) { return const_cast<std::uint8_t*>(bytes.data()); });
  return start(static_cast<const GpuModule*>(launch.module)->entry(launch.entry), launch.geometry,
               arguments.data());
}

// What timing and comparing need on the GPU. It is made late, so as not to take addresses that `map` wants.
struct Instruments {
  explicit Instruments(std::size_t l2)
      : helpers({.image = helper_kernels, .entries = {"gate", "differ", "idle"}}),
        verdict(allocate_on_gpu(sizeof(int))),
        ballast(allocate_on_gpu(2 * l2)) {
    const Driver& cuda = driver();
    void* page = nullptr;
    cuda.check(cuda.cuMemHostAlloc(&page, sizeof(int), CU_MEMHOSTALLOC_DEVICEMAP), "pin memory");
    gate_open = static_cast<int*>(page);
    cuda.check(cuda.cuEventCreate(&began, 0), "make an event");
    cuda.check(cuda.cuEventCreate(&ended, 0), "make an event");
  }

  GpuModule helpers;
  std::unique_ptr<Memory> verdict;
  std::unique_ptr<Memory> ballast;
  volatile int* gate_open = nullptr;
  CUevent began = nullptr;
  CUevent ended = nullptr;
};

class Gpu : public Device {
 public:
  Gpu() {
    CUcontext context = nullptr;
    cuda_.check(cuda_.cuInit(0), "start");
    cuda_.check(cuda_.cuDeviceGet(&gpu_, 0), "find a GPU");
    cuda_.check(cuda_.cuDevicePrimaryCtxRetain(&context, gpu_), "use the GPU");
    cuda_.check(cuda_.cuCtxSetCurrent(context), "use the GPU");
    info_ = describe_gpu(gpu_);
  }

  const DeviceInfo& info() const override { return info_; }
  bool observes() const override { return false; }
  std::unique_ptr<Module> load(const Binary& binary) override { return std::make_unique<GpuModule>(binary); }
  std::unique_ptr<Memory> allocate(std::size_t size) override { return allocate_on_gpu(size); }
  std::unique_ptr<Memory> allocate_on_host(std::size_t size) override { return allocate_pinned(size); }
  std::unique_ptr<Memory> map(std::span<const Span> spans) override { return map_on_gpu(gpu_, spans); }

  void write(Address to, const void* from, std::size_t size) override {
    copy(to, reinterpret_cast<Address>(from), size);
  }
  void read(void* to, Address from, std::size_t size) override {
    copy(reinterpret_cast<Address>(to), from, size);
  }
  void copy(Address to, Address from, std::size_t size) override { finish(cuda_.cuMemcpy(to, from, size)); }
  void fill(Address to, std::uint8_t byte, std::size_t size) override {
    finish(cuda_.cuMemsetD8(to, byte, size));
  }

  bool equal(Address a, Address b, std::size_t size) override {
    const std::size_t words = (a | b) % 16 == 0 ? size / 16 * 16 : 0;
    Bytes rest_of_a(size - words);
    Bytes rest_of_b(size - words);
    if (words < size) {
      read(rest_of_a.data(), a + words, size - words);
      read(rest_of_b.data(), b + words, size - words);
    }
    int differ = 0;
    write(instruments().verdict->address(), &differ, sizeof differ);
    start_comparing(a, b, words);
    read(&differ, instruments().verdict->address(), sizeof differ);
    return differ == 0 && rest_of_a == rest_of_b;
  }

  Execution run(std::span<const Launch> launches, const RunOptions& options) override {
    const bool timed = options.purpose == RunOptions::Purpose::time;
    if (timed && event_cost_ < 0) {
      event_cost_ = measure_event_cost();
    }
    if (options.cold) {
      // Reading leaves the cache clean; writing would charge the kernel for the write-back.
      const Address ballast = instruments().ballast->address();
      start_comparing(ballast, ballast + info_.l2, info_.l2);
    }
    Execution execution = between_events(launches, timed);
    if (timed) {
      execution.seconds = std::max(execution.seconds - event_cost_, execution.seconds / 10);
    }
    return execution;
  }

  double idle_seconds() override {
    const std::array launches = {Launch{.module = &instruments().helpers, .entry = 2}};
    std::array<double, 15> times{};
    std::ranges::generate(times,
                          [&] { return run(launches, {.purpose = RunOptions::Purpose::time}).seconds; });
    std::ranges::sort(times);
    return times[times.size() / 4];
  }

 private:
  Instruments& instruments() { return instruments_ ? *instruments_ : instruments_.emplace(info_.l2); }

  // What events add to the time that a profiler reports: all that one idle kernel takes between them, less
  // what each further idle kernel adds.
  double measure_event_cost() {
    const auto median_of = [&](std::size_t kernels) {
      const std::vector<Launch> launches(kernels, {.module = &instruments().helpers, .entry = 2});
      std::array<double, 15> times{};
      std::ranges::generate(times, [&] { return between_events(launches, true).seconds; });
      std::ranges::sort(times);
      return times[times.size() / 2];
    };
    constexpr std::size_t more = 8;
    const double one = median_of(1);
    return std::max(one - (median_of(1 + more) - one) / more, 0.0);
  }

  void finish(CUresult result) const {
    cuda_.check(result, "copy memory");
    cuda_.check(cuda_.cuStreamSynchronize(nullptr), "copy memory");
  }

  void start_comparing(Address a, Address b, std::size_t size) {
    Address verdict = instruments().verdict->address();
    std::array<void*, 4> arguments = {&a, &b, &size, &verdict};
    const Geometry geometry{.grid = {static_cast<std::uint32_t>(8 * info_.sms)}, .block = {256}};
    cuda_.check(start(instruments().helpers.entry(1), geometry, arguments.data()), "compare memory");
  }

  // Behind the gate, all is queued before anything starts, so the host's launch latency is not counted.
  Execution between_events(std::span<const Launch> launches, bool gated) {
    Instruments& tools = instruments();
    *tools.gate_open = 0;
    if (void* argument = static_cast<void*>(&tools.gate_open); gated) {
      cuda_.check(start(tools.helpers.entry(0), {}, &argument), "hold the stream");
    }
    cuda_.cuEventRecord(tools.began, nullptr);
    CUresult started = CUDA_SUCCESS;
    for (std::size_t i = 0; i < launches.size() && started == CUDA_SUCCESS; ++i) {
      started = start(launches[i]);
    }
    cuda_.cuEventRecord(tools.ended, nullptr);
    *tools.gate_open = 1;
    if (const CUresult result = cuda_.cuStreamSynchronize(nullptr); result != CUDA_SUCCESS) {
      return {.status = Execution::Status::fault, .detail = cuda_.describe(result)};
    }
    if (started != CUDA_SUCCESS) {
      return {.status = Execution::Status::bad_launch, .detail = cuda_.describe(started)};
    }
    float milliseconds = 0;
    cuda_.check(cuda_.cuEventElapsedTime(&milliseconds, tools.began, tools.ended), "read a timer");
    return {.seconds = milliseconds / 1e3};
  }

  const Driver& cuda_ = driver();
  CUdevice gpu_ = 0;
  DeviceInfo info_;
  std::optional<Instruments> instruments_;
  double event_cost_ = -1;
};

}  // namespace

GpuModule::GpuModule(const Binary& binary) : resources_(binary.resources) {
  const Driver& cuda = driver();
  cuda.check(cuda.cuModuleLoadData(&module_, binary.image.c_str()), "load compiled code");
  for (const std::string& symbol : binary.entries) {
    cuda.check(cuda.cuModuleGetFunction(&entries_.emplace_back(), module_, symbol.c_str()), "find a kernel");
  }
  for (const std::string& symbol : binary.globals) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    const bool found = cuda.cuModuleGetGlobal(&address, &size, module_, symbol.c_str()) == CUDA_SUCCESS;
    globals_.push_back(found ? Span{address, size} : Span{});
  }
}

GpuModule::~GpuModule() { driver().cuModuleUnload(module_); }

DeviceInfo describe_gpu(int gpu) {
  const Driver& cuda = driver();
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, which, gpu);
    return value;
  };
  std::array<char, 256> name{};
  cuda.cuDeviceGetName(name.data(), name.size(), gpu);
  DeviceInfo info{
      .backend = "cuda",
      .name = name.data(),
      .arch = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .sms = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .warp = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .max_threads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .shared = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
      .l2 = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
      .bandwidth = 2e3 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                   attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
      .clock = 1e3 * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
      .sm_threads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .sm_blocks = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .sm_registers = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .sm_shared =
          static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR))};
  // No attribute gives the lanes.
  info.single_lanes = info.arch == 60 || (info.arch >= 70 && info.arch <= 80) ? 64 : 128;
  const int ratio = attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  info.double_lanes = ratio > 0 ? info.single_lanes / ratio : 0;
  cuda.cuDeviceTotalMem(&info.memory, gpu);
  return info;
}

std::unique_ptr<Device> open_gpu() { return std::make_unique<Gpu>(); }

}  // namespace kernhone
