// Barriers, warp operations, atomics, and loads and stores with cache hints.
#pragma once

#include "operation.hpp"

#ifdef __HIP_PLATFORM_AMD__
typedef unsigned long long KernhoneLanes;
#else
typedef unsigned KernhoneLanes;
#endif

// Merging two calls would hide that threads wait at different barriers.
extern "C" __device__ __attribute__((convergent, nomerge)) long long __kernhone_meet(
    KernhoneOperation operation, unsigned long long mask, long long value, int lane, int width);

#define KERNHONE_MEET(operation, mask, value) __kernhone_meet(KernhoneOperation::operation, mask, value, 0, 0)

// Clang has a built-in of this name.
#define __syncthreads __kernhone_syncthreads
KERNHONE_DEVICE void __syncthreads() { KERNHONE_MEET(barrier, 0, 0); }
KERNHONE_DEVICE int __syncthreads_count(int holds) { return KERNHONE_MEET(barrier_count, 0, holds != 0); }
KERNHONE_DEVICE int __syncthreads_and(int holds) { return KERNHONE_MEET(barrier_and, 0, holds != 0); }
KERNHONE_DEVICE int __syncthreads_or(int holds) { return KERNHONE_MEET(barrier_or, 0, holds != 0); }
KERNHONE_DEVICE void __syncwarp(KernhoneLanes mask = ~KernhoneLanes()) {
  KERNHONE_MEET(warp_barrier, mask, 0);
}
KERNHONE_DEVICE void __threadfence() { KERNHONE_MEET(fence, 0, 0); }
KERNHONE_DEVICE void __threadfence_block() { __threadfence(); }
KERNHONE_DEVICE void __threadfence_system() { __threadfence(); }
KERNHONE_DEVICE void __nanosleep(unsigned) {}

KERNHONE_DEVICE KernhoneLanes __activemask() { return KERNHONE_MEET(active_mask, 0, 0); }
KERNHONE_DEVICE KernhoneLanes __ballot_sync(KernhoneLanes mask, int holds) {
  return KERNHONE_MEET(ballot, mask, holds != 0);
}
KERNHONE_DEVICE int __any_sync(KernhoneLanes mask, int holds) { return __ballot_sync(mask, holds) != 0; }
KERNHONE_DEVICE int __all_sync(KernhoneLanes mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
KERNHONE_DEVICE int __uni_sync(KernhoneLanes mask, int holds) {
  return __all_sync(mask, holds) | !__any_sync(mask, holds);
}

#define KERNHONE_SHUFFLE(name, operation, T, Bits)                                                     \
  KERNHONE_DEVICE T name(KernhoneLanes mask, T value, int lane, int width = warpSize) {                \
    return __builtin_bit_cast(T, (Bits)__kernhone_meet(KernhoneOperation::operation, mask,             \
                                                       __builtin_bit_cast(Bits, value), lane, width)); \
  }
#define KERNHONE_EXCHANGES(T, Bits)                                             \
  KERNHONE_SHUFFLE(__shfl_sync, shuffle, T, Bits)                               \
  KERNHONE_SHUFFLE(__shfl_up_sync, shuffle_up, T, Bits)                         \
  KERNHONE_SHUFFLE(__shfl_down_sync, shuffle_down, T, Bits)                     \
  KERNHONE_SHUFFLE(__shfl_xor_sync, shuffle_xor, T, Bits)                       \
  KERNHONE_DEVICE KernhoneLanes __match_any_sync(KernhoneLanes mask, T value) { \
    return KERNHONE_MEET(match, mask, __builtin_bit_cast(Bits, value));         \
  }
KERNHONE_EXCHANGES(int, int)
KERNHONE_EXCHANGES(unsigned, int)
KERNHONE_EXCHANGES(float, int)
KERNHONE_EXCHANGES(long, long)
KERNHONE_EXCHANGES(unsigned long, long)
KERNHONE_EXCHANGES(long long, long)
KERNHONE_EXCHANGES(unsigned long long, long)
KERNHONE_EXCHANGES(double, long)

template <class T>
KERNHONE_DEVICE KernhoneLanes __match_all_sync(KernhoneLanes mask, T value, int* same) {
  *same = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *same ? mask : 0;
}

#define KERNHONE_REDUCE(name, T)                                   \
  KERNHONE_DEVICE T __##name##_sync(KernhoneLanes mask, T value) { \
    return (T)KERNHONE_MEET(name, mask, value);                    \
  }
KERNHONE_REDUCE(reduce_add, int)
KERNHONE_REDUCE(reduce_min, int)
KERNHONE_REDUCE(reduce_max, int)
KERNHONE_REDUCE(reduce_add, unsigned)
KERNHONE_REDUCE(reduce_min, unsigned)
KERNHONE_REDUCE(reduce_max, unsigned)
KERNHONE_REDUCE(reduce_and, unsigned)
KERNHONE_REDUCE(reduce_or, unsigned)
KERNHONE_REDUCE(reduce_xor, unsigned)

// CUDA's atomics are all relaxed, so another order is free to mark those whose scope is one block.
#define KERNHONE_BLOCK_SCOPE __ATOMIC_ACQ_REL
#define KERNHONE_ORDERED                  \
  template <int order = __ATOMIC_RELAXED> \
  KERNHONE_DEVICE
#define KERNHONE_ATOMIC(name, builtin, T) \
  KERNHONE_ORDERED T name(T* at, T value) { return builtin(at, value, order); }
#define KERNHONE_ATOMIC_CAS(T)                                                         \
  KERNHONE_ORDERED T atomicCAS(T* at, T expected, T value) {                           \
    __atomic_compare_exchange_n(at, &expected, value, false, order, __ATOMIC_RELAXED); \
    return expected;                                                                   \
  }
#define KERNHONE_INTEGER_ATOMICS(T)                   \
  KERNHONE_ATOMIC(atomicAdd, __atomic_fetch_add, T)   \
  KERNHONE_ATOMIC(atomicMin, __atomic_fetch_min, T)   \
  KERNHONE_ATOMIC(atomicMax, __atomic_fetch_max, T)   \
  KERNHONE_ATOMIC(atomicAnd, __atomic_fetch_and, T)   \
  KERNHONE_ATOMIC(atomicOr, __atomic_fetch_or, T)     \
  KERNHONE_ATOMIC(atomicXor, __atomic_fetch_xor, T)   \
  KERNHONE_ATOMIC(atomicExch, __atomic_exchange_n, T) \
  KERNHONE_ATOMIC_CAS(T)
KERNHONE_INTEGER_ATOMICS(int)
KERNHONE_INTEGER_ATOMICS(unsigned)
KERNHONE_INTEGER_ATOMICS(unsigned long long)
KERNHONE_ATOMIC(atomicSub, __atomic_fetch_sub, int)
KERNHONE_ATOMIC(atomicSub, __atomic_fetch_sub, unsigned)
KERNHONE_ATOMIC(atomicMin, __atomic_fetch_min, long long)
KERNHONE_ATOMIC(atomicMax, __atomic_fetch_max, long long)
KERNHONE_ATOMIC(atomicAdd, __atomic_fetch_add, float)
KERNHONE_ATOMIC(atomicAdd, __atomic_fetch_add, double)
KERNHONE_ATOMIC_CAS(unsigned short)

KERNHONE_ORDERED float atomicExch(float* at, float value) {
  return __int_as_float(atomicExch<order>((int*)at, __float_as_int(value)));
}
KERNHONE_ORDERED float2 atomicAdd(float2* at, float2 value) {
  return {atomicAdd<order>(&at->x, value.x), atomicAdd<order>(&at->y, value.y)};
}
KERNHONE_ORDERED float4 atomicAdd(float4* at, float4 value) {
  return {atomicAdd<order>(&at->x, value.x), atomicAdd<order>(&at->y, value.y),
          atomicAdd<order>(&at->z, value.z), atomicAdd<order>(&at->w, value.w)};
}

template <int order = __ATOMIC_RELAXED, class T, class Change>
KERNHONE_DEVICE T __kernhone_update(T* at, Change change) {
  T seen = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(at, &seen, change(seen), false, order, __ATOMIC_RELAXED)) {}
  return seen;
}
KERNHONE_ORDERED unsigned atomicInc(unsigned* at, unsigned limit) {
  return __kernhone_update<order>(at, [=](unsigned old) { return old >= limit ? 0 : old + 1; });
}
KERNHONE_ORDERED unsigned atomicDec(unsigned* at, unsigned limit) {
  return __kernhone_update<order>(at,
                                  [=](unsigned old) { return old == 0 || old > limit ? limit : old - 1; });
}

#define KERNHONE_SCOPED(name, scope, order)                \
  template <class T, class... Values>                      \
  KERNHONE_DEVICE T name##scope(T* at, Values... values) { \
    return name<order>(at, values...);                     \
  }
#define KERNHONE_SCOPES(name) \
  KERNHONE_SCOPED(name, _block, KERNHONE_BLOCK_SCOPE) KERNHONE_SCOPED(name, _system, __ATOMIC_RELAXED)
KERNHONE_SCOPES(atomicAdd)
KERNHONE_SCOPES(atomicSub)
KERNHONE_SCOPES(atomicMin)
KERNHONE_SCOPES(atomicMax)
KERNHONE_SCOPES(atomicAnd)
KERNHONE_SCOPES(atomicOr)
KERNHONE_SCOPES(atomicXor)
KERNHONE_SCOPES(atomicExch)
KERNHONE_SCOPES(atomicCAS)
KERNHONE_SCOPES(atomicInc)
KERNHONE_SCOPES(atomicDec)

// The estimate reads the mark on these loads as "no store of this kernel changes it".
#define KERNHONE_READ_ONLY(T) \
  KERNHONE_DEVICE T __ldg(const T* at) { return __builtin_nontemporal_load(at); }
KERNHONE_READ_ONLY(int)
KERNHONE_READ_ONLY(unsigned)
KERNHONE_READ_ONLY(float)
KERNHONE_READ_ONLY(double)

#define KERNHONE_HINTED_LOAD(name)      \
  template <class T>                    \
  KERNHONE_DEVICE T name(const T* at) { \
    return *at;                         \
  }
KERNHONE_HINTED_LOAD(__ldg)
KERNHONE_HINTED_LOAD(__ldca)
KERNHONE_HINTED_LOAD(__ldcg)
KERNHONE_HINTED_LOAD(__ldcs)
KERNHONE_HINTED_LOAD(__ldlu)
KERNHONE_HINTED_LOAD(__ldcv)

#define KERNHONE_HINTED_STORE(name)               \
  template <class T, class Value>                 \
  KERNHONE_DEVICE void name(T* at, Value value) { \
    *at = value;                                  \
  }
KERNHONE_HINTED_STORE(__stwb)
KERNHONE_HINTED_STORE(__stcg)
KERNHONE_HINTED_STORE(__stcs)
KERNHONE_HINTED_STORE(__stwt)
