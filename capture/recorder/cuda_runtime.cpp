#include "capture/recorder/runtime.hpp"
#include "kernel/cuda_driver.hpp"

namespace kernhone::recording {

Block block_at(std::uint64_t address) {
  Block block;
  const bool known =
      driver().cuPointerGetAttribute(&block.address, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) ==
          CUDA_SUCCESS &&
      driver().cuPointerGetAttribute(&block.size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address) == CUDA_SUCCESS;
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  block.on_host =
      known &&
      driver().cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
      type == CU_MEMORYTYPE_HOST;
  return known ? block : Block();
}

std::optional<Block> global_near(void* function, const std::string& symbol) {
  const Driver& cuda = driver();
  // The runtime launches with a CUkernel, which stands for a function in each context.
  auto* in_context = static_cast<CUfunction>(function);
  CUmodule module = nullptr;
  if (cuda.cuFuncGetModule(&module, in_context) != CUDA_SUCCESS) {
    cuda.check(cuda.cuKernelGetFunction(&in_context, static_cast<CUkernel>(function)), "find the kernel");
    cuda.check(cuda.cuFuncGetModule(&module, in_context), "find the kernel's module");
  }
  CUdeviceptr address = 0;
  std::size_t size = 0;
  return cuda.cuModuleGetGlobal(&address, &size, module, symbol.c_str()) == CUDA_SUCCESS
             ? std::optional(Block{address, size, symbol})
             : std::nullopt;
}

void read_memory(void* to, std::uint64_t from, std::size_t size) {
  driver().check(driver().cuMemcpy(reinterpret_cast<CUdeviceptr>(to), from, size), "copy an allocation");
}

void synchronize(const char* doing) { driver().check(driver().synchronize(), doing); }

bool runs_now(void* stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().cuStreamIsCapturing(static_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace kernhone::recording
