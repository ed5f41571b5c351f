// Read before every source that is parsed with no CUDA Toolkit: what nvcc declares without being asked.
// Nothing here is ever compiled to code, so declarations are enough, but layouts must be the real ones.
#pragma once
#pragma clang system_header

#define __CUDACC__ 1
#define CUDA_VERSION 12080
#define CUDART_VERSION 12080

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define CUDART_CB

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

// clang-format off
#define KERNHONE_VECTORS(name, T)                                                       \
  struct name##1 { T x; };                                                              \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                  \
  struct name##3 { T x, y, z; };                                                        \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };       \
  __host__ __device__ name##1 make_##name##1(T);                                        \
  __host__ __device__ name##2 make_##name##2(T, T);                                     \
  __host__ __device__ name##3 make_##name##3(T, T, T);                                  \
  __host__ __device__ name##4 make_##name##4(T, T, T, T);
KERNHONE_VECTORS(char, signed char) KERNHONE_VECTORS(uchar, unsigned char)
KERNHONE_VECTORS(short, short) KERNHONE_VECTORS(ushort, unsigned short)
KERNHONE_VECTORS(int, int) KERNHONE_VECTORS(uint, unsigned)
KERNHONE_VECTORS(long, long) KERNHONE_VECTORS(ulong, unsigned long)
KERNHONE_VECTORS(longlong, long long) KERNHONE_VECTORS(ulonglong, unsigned long long)
KERNHONE_VECTORS(float, float) KERNHONE_VECTORS(double, double)
    // clang-format on

    struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __device__ constexpr operator uint3() const { return uint3{x, y, z}; }
};

#include <__clang_cuda_builtin_vars.h>

#include "kernhone_intrinsics.h"
#include "kernhone_maths.h"
#include "kernhone_nvcc_only.h"
#include "kernhone_runtime.h"

// These come last: Clang keeps the library's constexpr maths off the device only if the device has its own
// already. The library's special functions would triple the time of a small parse.
#define _GLIBCXX_BITS_SPECFUN_H
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
