// Barriers, warp operations, atomics, bit operations and the device's part of the C library.
#pragma once
#pragma clang system_header

// __syncthreads is built into Clang.
__device__ int __syncthreads_and(int);
__device__ int __syncthreads_count(int);
__device__ int __syncthreads_or(int);
__device__ void __syncwarp(unsigned = ~0u);
__device__ void __threadfence();
__device__ void __threadfence_block();
__device__ void __threadfence_system();
__device__ void __nanosleep(unsigned);
__device__ void __trap();

__device__ unsigned __activemask();
__device__ unsigned __ballot_sync(unsigned, int);
__device__ int __all_sync(unsigned, int);
__device__ int __any_sync(unsigned, int);

// clang-format off
#define KERNHONE_WARP(T)                                               \
  __device__ T __shfl_sync(unsigned, T, int, int = 32);                \
  __device__ T __shfl_up_sync(unsigned, T, unsigned, int = 32);        \
  __device__ T __shfl_down_sync(unsigned, T, unsigned, int = 32);      \
  __device__ T __shfl_xor_sync(unsigned, T, int, int = 32);            \
  __device__ unsigned __match_any_sync(unsigned, T);                   \
  __device__ unsigned __match_all_sync(unsigned, T, int*);
KERNHONE_WARP(int) KERNHONE_WARP(unsigned) KERNHONE_WARP(long) KERNHONE_WARP(unsigned long)
KERNHONE_WARP(long long) KERNHONE_WARP(unsigned long long) KERNHONE_WARP(float) KERNHONE_WARP(double)

#define KERNHONE_REDUCE(name) __device__ int name(unsigned, int); __device__ unsigned name(unsigned, unsigned);
KERNHONE_REDUCE(__reduce_add_sync) KERNHONE_REDUCE(__reduce_min_sync) KERNHONE_REDUCE(__reduce_max_sync)
KERNHONE_REDUCE(__reduce_and_sync) KERNHONE_REDUCE(__reduce_or_sync) KERNHONE_REDUCE(__reduce_xor_sync)

#define KERNHONE_ATOMIC(name, ...) \
  __device__ name(__VA_ARGS__); __device__ name##_block(__VA_ARGS__); __device__ name##_system(__VA_ARGS__);
#define KERNHONE_ATOMICS(T)                                                                \
  KERNHONE_ATOMIC(T atomicAdd, T*, T) KERNHONE_ATOMIC(T atomicSub, T*, T)                  \
  KERNHONE_ATOMIC(T atomicExch, T*, T) KERNHONE_ATOMIC(T atomicCAS, T*, T, T)              \
  KERNHONE_ATOMIC(T atomicMin, T*, T) KERNHONE_ATOMIC(T atomicMax, T*, T)                  \
  KERNHONE_ATOMIC(T atomicAnd, T*, T) KERNHONE_ATOMIC(T atomicOr, T*, T) KERNHONE_ATOMIC(T atomicXor, T*, T)
KERNHONE_ATOMICS(int) KERNHONE_ATOMICS(unsigned) KERNHONE_ATOMICS(unsigned long long)
KERNHONE_ATOMIC(long long atomicMin, long long*, long long) KERNHONE_ATOMIC(long long atomicMax, long long*, long long)
KERNHONE_ATOMIC(unsigned atomicInc, unsigned*, unsigned) KERNHONE_ATOMIC(unsigned atomicDec, unsigned*, unsigned)
KERNHONE_ATOMIC(float atomicAdd, float*, float) KERNHONE_ATOMIC(float atomicExch, float*, float)
KERNHONE_ATOMIC(double atomicAdd, double*, double)
KERNHONE_ATOMIC(unsigned short atomicCAS, unsigned short*, unsigned short, unsigned short)
    // clang-format on

    __device__ int __clz(int);
__device__ int __clzll(long long);
__device__ int __ffs(int);
__device__ int __ffsll(long long);
__device__ int __popc(unsigned);
__device__ int __popcll(unsigned long long);
__device__ unsigned __brev(unsigned);
__device__ unsigned long long __brevll(unsigned long long);
__device__ unsigned __byte_perm(unsigned, unsigned, unsigned);
__device__ unsigned __funnelshift_l(unsigned, unsigned, unsigned);
__device__ unsigned __funnelshift_r(unsigned, unsigned, unsigned);
__device__ int __mul24(int, int);
__device__ unsigned __umul24(unsigned, unsigned);
__device__ int __mulhi(int, int);
__device__ unsigned __umulhi(unsigned, unsigned);
__device__ long long __mul64hi(long long, long long);
__device__ unsigned long long __umul64hi(unsigned long long, unsigned long long);
__device__ unsigned __sad(int, int, unsigned);
__device__ int __dp4a(int, int, int);
__device__ unsigned __dp4a(unsigned, unsigned, unsigned);

__device__ int __float_as_int(float);
__device__ unsigned __float_as_uint(float);
__device__ float __int_as_float(int);
__device__ float __uint_as_float(unsigned);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);
__device__ int __double2hiint(double);
__device__ int __double2loint(double);
__device__ double __hiloint2double(int, int);
__device__ size_t __cvta_generic_to_shared(const void*);
__device__ size_t __cvta_generic_to_global(const void*);

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
template <class T>
__device__ T tex1Dfetch(cudaTextureObject_t, int);
template <class T>
__device__ T tex1D(cudaTextureObject_t, float);
template <class T>
__device__ T tex2D(cudaTextureObject_t, float, float);
template <class T>
__device__ T tex3D(cudaTextureObject_t, float, float, float);

template <class T>
__device__ T surf1Dread(cudaSurfaceObject_t, int);
template <class T>
__device__ T surf2Dread(cudaSurfaceObject_t, int, int);
template <class T>
__device__ T surf3Dread(cudaSurfaceObject_t, int, int, int);
template <class T>
__device__ void surf1Dwrite(T, cudaSurfaceObject_t, int);
template <class T>
__device__ void surf2Dwrite(T, cudaSurfaceObject_t, int, int);
template <class T>
__device__ void surf3Dwrite(T, cudaSurfaceObject_t, int, int, int);

__device__ long clock();
__device__ long long clock64();
__device__ void* memcpy(void*, const void*, size_t);
__device__ void* memset(void*, int, size_t);
extern "C" {
__device__ int printf(const char*, ...);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ void __assert_fail(const char*, const char*, unsigned, const char*);
}
