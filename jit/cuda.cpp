#include "devices/cuda/backend.hpp"
#include "jit/runtime.hpp"

#ifdef KERNHONE_WITH_CUDA

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstring>
#include <mutex>

#include "devices/cuda/gpu.hpp"
#include "kernel/cuda_driver.hpp"
#include "kernel/toolkit.hpp"
#include "kernel/turn.hpp"

namespace kernhone::jit {
namespace {

// A context's handle comes back after cudaDeviceReset, when its modules are gone. Its id does not.
std::optional<std::uint64_t> current_context() {
  unsigned long long id = 0;
  return driver().cuCtxGetId(nullptr, &id) == CUDA_SUCCESS ? std::optional<std::uint64_t>(id) : std::nullopt;
}

class CudaCode : public Code {
 public:
  explicit CudaCode(const Binary& binary)
      : module_(std::make_unique<GpuModule>(binary)), most_shared_(binary.entries.size()) {}
  // Its context may have been destroyed, as by cudaDeviceReset, and its handle may be another module's by
  // now.
  ~CudaCode() override {
    if (current_context() != context_) {
      [[maybe_unused]] const GpuModule* left_to_its_context = module_.release();
    }
  }

  const Module& module() const override { return *module_; }

  void launch(void* stream, const Start& start) override {
    const auto& [grid, block, shared, cooperative] = start.geometry;
    CUfunction function = module_->entry(start.entry);
    if (std::atomic<std::uint32_t>& most = most_shared_[start.entry]; shared > most) {
      const std::scoped_lock lock(raising_);
      const std::uint32_t wanted = std::max(shared, most.load());
      cuda_.check(cuda_.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                           static_cast<int>(wanted)),
                  "give the kernel its shared memory");
      most = wanted;
    }
    cuda_.check(cuda_.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                                     static_cast<CUstream>(stream), start.arguments, nullptr),
                "launch the kernel");
  }

 private:
  const Driver& cuda_ = driver();
  const std::optional<std::uint64_t> context_ = current_context();
  std::unique_ptr<GpuModule> module_;
  std::vector<std::atomic<std::uint32_t>> most_shared_;
  std::mutex raising_;
};

// The name of NVRTC's file holds its whole version, and loading it to ask would take long.
std::string compiler_name() {
  const std::optional<Toolkit> toolkit = find_toolkit();
  const std::optional<fs::path> library = toolkit ? find_library(*toolkit, "libnvrtc") : std::nullopt;
  return library ? fs::weakly_canonical(*library).filename().string() : "";
}

// The version that it gives is only that of its interface.
std::string driver_name() {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(driver().cuInit), &library) != 0
             ? fs::weakly_canonical(library.dli_fname).filename().string()
             : "";
}

class CudaRuntime : public Runtime {
 public:
  CudaRuntime() {
    int version = 0;
    cuda_.check(cuda_.cuCtxGetDevice(&gpu_), "find the GPU");
    cuda_.check(cuda_.cuDriverGetVersion(&version), "give its version");
    identity_ = {describe_gpu(gpu_), std::to_string(version) + " " + driver_name(), compiler_name()};
  }

  const Identity& identity() const override { return identity_; }
  std::map<std::string, std::string> environment() const override { return only_gpu("cuda", gpu_); }
  std::unique_ptr<Code> load(const Binary& binary) override { return std::make_unique<CudaCode>(binary); }

  Address allocate(void* stream, std::size_t size) override {
    CUdeviceptr address = 0;
    cuda_.check(cuda_.cuMemAllocAsync(&address, size, static_cast<CUstream>(stream)),
                "allocate scratch memory");
    return address;
  }
  void release(void* stream, Address address) override {
    cuda_.cuMemFreeAsync(address, static_cast<CUstream>(stream));
  }

  bool runs_now(void* stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return cuda_.cuStreamIsCapturing(static_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
  }

  std::pair<std::size_t, std::size_t> reach_of(Address pointer) override {
    Address start = 0;
    std::size_t size = 0;
    cuda_.check(cuda_.cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, pointer),
                "find a buffer");
    cuda_.check(cuda_.cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, pointer),
                "find a buffer");
    return {pointer - start, start + size - pointer};
  }

  void read(void* stream, void* to, Address pointer, std::ptrdiff_t offset, std::size_t size) override {
    cuda_.check(cuda_.cuMemcpyAsync(reinterpret_cast<Address>(to), pointer + offset, size,
                                    static_cast<CUstream>(stream)),
                "copy a buffer");
    cuda_.check(cuda_.cuStreamSynchronize(static_cast<CUstream>(stream)), "copy a buffer");
  }

  void encode(const TensorMap& map, Address start, void* to) override {
    if (identity_.device.arch < 90) {
      return;
    }
    std::array<cuuint64_t, 5> strides{map.sizes[0] * map.element_size};
    for (std::size_t axis = 1; axis < map.sizes.size(); ++axis) {
      strides[axis] = strides[axis - 1] * map.sizes[axis];
    }
    const std::array<cuuint32_t, 5> steps = {1, 1, 1, 1, 1};
    const std::size_t row = map.box[0] * map.element_size;
    CUtensorMap encoded;
    cuda_.check(cuda_.cuTensorMapEncodeTiled(
                    &encoded,
                    map.element_size == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : map.element_size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                    : map.element_size == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                            : CU_TENSOR_MAP_DATA_TYPE_UINT64,
                    map.sizes.size(), reinterpret_cast<void*>(start), map.sizes.data(), strides.data(),
                    map.box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                    row == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                    : row == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                    : row == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                : CU_TENSOR_MAP_SWIZZLE_NONE,
                    CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                "make a tensor map");
    std::memcpy(to, &encoded, tensor_map_size);
  }

 private:
  const Driver& cuda_ = driver();
  CUdevice gpu_ = 0;
  Identity identity_;
};

std::uint64_t place_of(void* /*stream*/) {
  if (const std::optional<std::uint64_t> id = current_context()) {
    return *id;
  }
  // As the runtime does in a thread that has chosen no device.
  const Driver& cuda = driver();
  CUcontext context = nullptr;
  cuda.check(cuda.cuInit(0), "start");
  cuda.check(cuda.cuDevicePrimaryCtxRetain(&context, 0), "use the GPU");
  cuda.check(cuda.cuCtxSetCurrent(context), "use the GPU");
  return current_context().value();
}

}  // namespace

Api cuda_api() {
  return {cuda_backend, place_of,
          [](void*) -> std::unique_ptr<Runtime> { return std::make_unique<CudaRuntime>(); }};
}

}  // namespace kernhone::jit

#else

kernhone::jit::Api kernhone::jit::cuda_api() { return {cuda_backend}; }

#endif
