// What nvcc gives every file without an #include. It is parsed for each trial, so it stays small.
#pragma once

#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
// Without the annotation, the optimiser drops reads of an array that nothing writes, and they go unreported.
#define __shared__ __attribute__((shared, annotate("kept")))
#define __grid_constant__
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __maxnreg__(count)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

// With no debug information of its own, a function's accesses get the line that calls it.
#define KERNHONE_INLINE __inline__ __attribute__((always_inline, nodebug))
#define KERNHONE_DEVICE static __device__ KERNHONE_INLINE
#define KERNHONE_BOTH __host__ __device__ KERNHONE_INLINE

typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned long ulong;

#define KERNHONE_VECTORS(name, T)                                               \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  KERNHONE_BOTH name##1 make_##name##1(T x) { return {x}; }                     \
  KERNHONE_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; }             \
  KERNHONE_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }     \
  KERNHONE_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
KERNHONE_VECTORS(char, signed char)
KERNHONE_VECTORS(uchar, unsigned char)
KERNHONE_VECTORS(short, short)
KERNHONE_VECTORS(ushort, unsigned short)
KERNHONE_VECTORS(int, int)
KERNHONE_VECTORS(uint, unsigned)
KERNHONE_VECTORS(long, long)
KERNHONE_VECTORS(ulong, unsigned long)
KERNHONE_VECTORS(longlong, long long)
KERNHONE_VECTORS(ulonglong, unsigned long long)
KERNHONE_VECTORS(float, float)
KERNHONE_VECTORS(double, double)
typedef double4 double4_16a;
struct alignas(32) double4_32a {
  double x, y, z, w;
};

struct dim3 {
  unsigned x, y, z;
  KERNHONE_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  KERNHONE_BOTH constexpr dim3(uint3 from) : x(from.x), y(from.y), z(from.z) {}
  KERNHONE_BOTH constexpr operator uint3() const { return {x, y, z}; }
};

#include <__clang_cuda_builtin_vars.h>

#define KERNHONE_CONVERSIONS(Builtin)                                             \
  __device__ KERNHONE_INLINE Builtin::operator dim3() const { return {x, y, z}; } \
  __device__ KERNHONE_INLINE Builtin::operator uint3() const { return {x, y, z}; }
KERNHONE_CONVERSIONS(__cuda_builtin_threadIdx_t)
KERNHONE_CONVERSIONS(__cuda_builtin_blockIdx_t)
KERNHONE_CONVERSIONS(__cuda_builtin_blockDim_t)
KERNHONE_CONVERSIONS(__cuda_builtin_gridDim_t)

// Enough of the runtime's interface for a header that mentions it to parse.
enum cudaError { cudaSuccess };
typedef cudaError cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;

extern "C" {
cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = 0);
__device__ int printf(const char*, ...);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ __attribute__((noreturn, nomerge)) void __kernhone_fail(const char* assertion);
}

KERNHONE_DEVICE void __assert_fail(const char* assertion, const char*, unsigned, const char*) {
  __kernhone_fail(assertion);
}
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __kernhone_fail(#condition))
#endif
KERNHONE_DEVICE void __trap() { __builtin_trap(); }
KERNHONE_DEVICE void* memcpy(void* to, const void* from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
KERNHONE_DEVICE void* memset(void* to, int byte, size_t size) { return __builtin_memset(to, byte, size); }

#include "intrinsics.cuh"
#include "maths.cuh"

// For an AMD GPU, the code that follows takes hipcc's branches.
#ifdef __HIP_PLATFORM_AMD__
#undef __CUDA_ARCH__
#undef __CUDACC__
#undef CUDA_VERSION
#undef CUDART_VERSION
#define __HIP__ 1
#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define warpSize __AMDGCN_WAVEFRONT_SIZE
#endif

#include "threads.cuh"
