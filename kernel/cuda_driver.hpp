#pragma once

#include <cuda.h>

#include <string>

namespace kernhone {

// cuda.h turns many of these names into versioned ones, for the members and the symbols alike.
// clang-format off
#define KERNHONE_DRIVER_FUNCTIONS(X) \
  X(cuCtxSetCurrent) X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetName) X(cuDevicePrimaryCtxRetain) \
  X(cuDeviceTotalMem) X(cuEventCreate) X(cuEventElapsedTime) X(cuEventRecord) X(cuFuncGetModule) \
  X(cuFuncSetAttribute) X(cuGetErrorString) X(cuInit) X(cuKernelGetFunction) X(cuLaunchKernel) \
  X(cuMemAddressFree) X(cuMemAddressReserve) X(cuMemAlloc) X(cuMemCreate) X(cuMemFree) X(cuMemHostAlloc) \
  X(cuMemMap) X(cuMemRelease) X(cuMemSetAccess) X(cuMemUnmap) X(cuMemcpy) X(cuMemFreeHost) \
  X(cuMemsetD8) X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) \
  X(cuModuleUnload) X(cuPointerGetAttribute) X(cuStreamIsCapturing) X(cuStreamSynchronize) \
  X(cuGraphChildGraphNodeGetGraph) X(cuGraphGetNodes) X(cuGraphKernelNodeGetParams) X(cuGraphNodeGetType) \
  X(cuLaunchCooperativeKernel) X(cuMemcpyAsync) X(cuCtxGetDevice) X(cuCtxGetId) X(cuDriverGetVersion) \
  X(cuDeviceGetCount) X(cuMemAllocAsync) X(cuMemFreeAsync) X(cuTensorMapEncodeTiled)
// clang-format on

// The driver's library, opened at run time so that kernhone starts on a machine without one.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNHONE_MEMBER(name) decltype(&::name) name = nullptr;
  KERNHONE_DRIVER_FUNCTIONS(KERNHONE_MEMBER)
#undef KERNHONE_MEMBER
  // The first version of this one, which every driver has.
  CUresult (*synchronize)() = nullptr;
  // Null in drivers before CUDA 12.3.
  CUresult (*function_name)(const char**, CUfunction) = nullptr;
  CUresult (*kernel_name)(const char**, CUkernel) = nullptr;

  std::string describe(CUresult result) const;
  // Throws Error unless it is a success.
  void check(CUresult result, const char* doing) const;
};

// Throws Error if there is no driver.
const Driver& driver();

}  // namespace kernhone
