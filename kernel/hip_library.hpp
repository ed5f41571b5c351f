#pragma once

#include <array>
#include <cstddef>
#include <string>

// As much of HIP's interface on AMD as kernhone uses. It is declared here, and not taken from HIP's headers,
// so that one build works with any ROCm from 5 on. A test compares it with those headers.
namespace kernhone::hip {

using Status = int;
using Handle = void*;

// Of hipDeviceAttribute_t.
enum Attribute : int {
  clock_rate = 5,
  l2_size = 19,
  threads_in_block = 56,
  memory_bus_width = 59,
  memory_clock_rate = 60,
  multiprocessors = 63,
  shared_in_block = 74,
  warp_size = 87,
};

// ROCm 6's hipMemLocation, hipMemAllocationProp and hipMemAccessDesc, for pinned memory on the first device
// that can be read and written.
struct Location {
  int type = 1;
  int id = 0;
};
struct AllocationProperties {
  int type = 1;
  int handle_type = 0;
  Location location;
  std::array<void*, 2> unused{};
};
struct Access {
  Location location;
  int flags = 3;
};

// dim3.
struct Extent {
  unsigned x, y, z;
};

// hipMemcpyDefault and hipStreamPerThread.
inline constexpr int copy_by_address = 4;
inline constexpr std::size_t stream_per_thread = 2;

// clang-format off
#define KERNHONE_HIP_FUNCTIONS(X) \
  X(hipDeviceGetAttribute, int*, int, int) X(hipDeviceGetName, char*, int, int) X(hipDeviceSynchronize) \
  X(hipDeviceTotalMem, std::size_t*, int) X(hipEventCreate, Handle*) X(hipEventDestroy, Handle) \
  X(hipEventElapsedTime, float*, Handle, Handle) X(hipEventQuery, Handle) X(hipEventRecord, Handle, Handle) \
  X(hipFree, void*) X(hipGetDevice, int*) X(hipGetDeviceCount, int*) X(hipDriverGetVersion, int*) \
  X(hipGetDeviceProperties, void*, int) X(hipGetLastError) X(hipGetSymbolAddress, void**, const void*) \
  X(hipMalloc, void**, std::size_t) X(hipMemGetAddressRange, void**, std::size_t*, void*) \
  X(hipMemcpy, void*, const void*, std::size_t, int) X(hipMemset, void*, int, std::size_t) \
  X(hipModuleGetFunction, Handle*, Handle, const char*) \
  X(hipModuleGetGlobal, void**, std::size_t*, Handle, const char*) \
  X(hipModuleLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, \
    void**, void**) \
  X(hipModuleLoadData, Handle*, const void*) X(hipModuleUnload, Handle) X(hipRuntimeGetVersion, int*) X(hipStreamIsCapturing, Handle, int*)
// These are null where the runtime lacks them.
#define KERNHONE_NEWER_HIP_FUNCTIONS(X) \
  X(hipMemAddressFree, void*, std::size_t) \
  X(hipMemAddressReserve, void**, std::size_t, std::size_t, void*, unsigned long long) \
  X(hipMemCreate, Handle*, std::size_t, const AllocationProperties*, unsigned long long) \
  X(hipMemMap, void*, std::size_t, std::size_t, Handle, unsigned long long) X(hipMemRelease, Handle) \
  X(hipMemSetAccess, void*, std::size_t, const Access*, std::size_t) X(hipMemUnmap, void*, std::size_t) \
  X(hipModuleLaunchCooperativeKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    Handle, void**)
// clang-format on

// The runtime's library, opened at run time so that kernhone starts on a machine without one.
struct Runtime {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNHONE_MEMBER(name, ...) Status (*name)(__VA_ARGS__) = nullptr;
  KERNHONE_HIP_FUNCTIONS(KERNHONE_MEMBER)
  KERNHONE_NEWER_HIP_FUNCTIONS(KERNHONE_MEMBER)
#undef KERNHONE_MEMBER
  const char* (*hipGetErrorString)(Status) = nullptr;
  void* library = nullptr;

  // Throws Error unless it is a success.
  void check(Status status, const char* doing) const;
};

// Throws Error if there is none.
const Runtime& runtime();

// One of ROCm's libraries, such as "libhiprtc": the one that the process has already, else the system's, else
// that in ROCM_PATH or /opt/rocm. Null if there is none.
void* open_library(const std::string& name);

}  // namespace kernhone::hip
