#include "devices/hip/backend.hpp"
#include "devices/hip/gpu.hpp"
#include "jit/runtime.hpp"
#include "kernel/hip_library.hpp"
#include "kernel/turn.hpp"

namespace kernhone::jit {
namespace {

class HipCode : public Code {
 public:
  explicit HipCode(const Binary& binary) : module_(binary) {}

  const Module& module() const override { return module_; }

  void launch(void* stream, const Start& start) override {
    const auto& [grid, block, shared, cooperative] = start.geometry;
    hip_.check(hip_.hipModuleLaunchKernel(module_.entry(start.entry), grid.x, grid.y, grid.z, block.x,
                                          block.y, block.z, shared, stream, start.arguments, nullptr),
               "launch the kernel");
  }

 private:
  const hip::Runtime& hip_ = hip::runtime();
  AmdModule module_;
};

std::uint64_t place_of(void* /*stream*/) {
  int gpu = 0;
  hip::runtime().check(hip::runtime().hipGetDevice(&gpu), "find the GPU");
  return static_cast<std::uint64_t>(gpu);
}

class HipRuntime : public Runtime {
 public:
  HipRuntime() {
    int driver = 0;
    int runtime = 0;
    hip_.check(hip_.hipDriverGetVersion(&driver), "give its version");
    hip_.check(hip_.hipRuntimeGetVersion(&runtime), "give its version");
    // hipRTC comes with the runtime.
    identity_ = {describe_amd_gpu(static_cast<int>(gpu_)), std::to_string(driver),
                 "HIP " + std::to_string(runtime)};
  }

  const Identity& identity() const override { return identity_; }
  std::map<std::string, std::string> environment() const override { return only_gpu("hip", gpu_); }
  std::unique_ptr<Code> load(const Binary& binary) override { return std::make_unique<HipCode>(binary); }

  // ROCm 5 has no dependable allocation in stream order. hipFree waits for the device.
  Address allocate(void* /*stream*/, std::size_t size) override {
    void* start = nullptr;
    hip_.check(hip_.hipMalloc(&start, size), "allocate scratch memory");
    return reinterpret_cast<Address>(start);
  }
  void release(void* /*stream*/, Address address) override { hip_.hipFree(reinterpret_cast<void*>(address)); }

  bool runs_now(void* stream) override {
    int status = 0;
    return hip_.hipStreamIsCapturing(stream, &status) == 0 && status == 0;
  }

  std::pair<std::size_t, std::size_t> reach_of(Address pointer) override {
    void* start = nullptr;
    std::size_t size = 0;
    hip_.check(hip_.hipMemGetAddressRange(&start, &size, reinterpret_cast<void*>(pointer)), "find a buffer");
    const std::size_t before = pointer - reinterpret_cast<Address>(start);
    return {before, size - before};
  }

  void read(void* /*stream*/, void* to, Address pointer, std::ptrdiff_t offset, std::size_t size) override {
    hip_.check(hip_.hipDeviceSynchronize(), "finish its work");
    hip_.check(hip_.hipMemcpy(to, reinterpret_cast<void*>(pointer + offset), size, hip::copy_by_address),
               "copy a buffer");
  }

 private:
  const hip::Runtime& hip_ = hip::runtime();
  std::size_t gpu_ = place_of(nullptr);
  Identity identity_;
};

}  // namespace

Api hip_api() {
  return {hip_backend, place_of,
          [](void*) -> std::unique_ptr<Runtime> { return std::make_unique<HipRuntime>(); }};
}

}  // namespace kernhone::jit
