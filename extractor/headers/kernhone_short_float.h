// The shape that cuda_fp16.h and cuda_bf16.h share: H is the scalar, H2 the pair, and `word` is in their
// functions' names.
#pragma once

// clang-format off
#define KERNHONE_SHORT_OPERATOR(T, op) __host__ __device__ T operator op(const T&, const T&); \
  __host__ __device__ T& operator op##=(T&, const T&);
#define KERNHONE_SHORT_COMPARISON(T, op) __host__ __device__ bool operator op(const T&, const T&);
#define KERNHONE_SHORT_ARITHMETIC(T, two)                                                              \
  KERNHONE_SHORT_OPERATOR(T, +) KERNHONE_SHORT_OPERATOR(T, -) KERNHONE_SHORT_OPERATOR(T, *)            \
  KERNHONE_SHORT_OPERATOR(T, /) KERNHONE_SHORT_COMPARISON(T, ==) KERNHONE_SHORT_COMPARISON(T, !=)      \
  KERNHONE_SHORT_COMPARISON(T, <) KERNHONE_SHORT_COMPARISON(T, >) KERNHONE_SHORT_COMPARISON(T, <=)     \
  KERNHONE_SHORT_COMPARISON(T, >=) __host__ __device__ T operator-(const T&);                          \
  KERNHONE_BINARY(__hadd##two, T) KERNHONE_BINARY(__hsub##two, T) KERNHONE_BINARY(__hmul##two, T)      \
  KERNHONE_BINARY(__h##two##div, T) KERNHONE_BINARY(__hmax##two, T) KERNHONE_BINARY(__hmin##two, T)    \
  KERNHONE_TERNARY(__hfma##two, T) KERNHONE_UNARY(__hneg##two, T) KERNHONE_UNARY(__habs##two, T)       \
  KERNHONE_UNARY(h##two##sqrt, T) KERNHONE_UNARY(h##two##rsqrt, T) KERNHONE_UNARY(h##two##rcp, T)      \
  KERNHONE_UNARY(h##two##exp, T) KERNHONE_UNARY(h##two##log, T) KERNHONE_UNARY(h##two##sin, T)         \
  KERNHONE_UNARY(h##two##cos, T) KERNHONE_WARP(T) __device__ T atomicAdd(T*, T);

#define KERNHONE_SHORT_FLOAT(H, H2, word)                                                              \
  struct __align__(2) H {                                                                              \
    H() = default;                                                                                     \
    __host__ __device__ H(float); __host__ __device__ H(double); __host__ __device__ H(int);           \
    __host__ __device__ H(unsigned); __host__ __device__ operator float() const;                       \
   protected:                                                                                          \
    unsigned short __x;                                                                                \
  };                                                                                                   \
  struct __align__(4) H2 {                                                                             \
    H x, y;                                                                                            \
    H2() = default;                                                                                    \
    __host__ __device__ H2(const H&, const H&);                                                        \
  };                                                                                                   \
  KERNHONE_SHORT_ARITHMETIC(H, ) KERNHONE_SHORT_ARITHMETIC(H2, 2)                                      \
  __host__ __device__ H __float2##word(float); __host__ __device__ H __float2##word##_rn(float);       \
  __host__ __device__ H __double2##word(double); __host__ __device__ H __int2##word##_rn(int);         \
  __host__ __device__ float __##word##2float(H); __host__ __device__ float2 __##word##22float2(H2);    \
  __host__ __device__ H2 __float2##word##2_rn(float); __host__ __device__ H2 __float22##word##2_rn(float2); \
  __host__ __device__ H2 __floats2##word##2_rn(float, float); __host__ __device__ H2 make_##word##2(H, H); \
  __host__ __device__ H2 __halves2##word##2(H, H); __host__ __device__ H2 __##word##2##word##2(H);     \
  __host__ __device__ H __low2##word(H2); __host__ __device__ H __high2##word(H2);                     \
  __host__ __device__ float __low2float(H2); __host__ __device__ float __high2float(H2);               \
  __device__ unsigned short __##word##_as_ushort(H); __device__ H __ushort_as_##word(unsigned short);  \
  __device__ bool __heq(H, H); __device__ bool __hlt(H, H); __device__ bool __hgt(H, H);               \
  __device__ bool __hle(H, H); __device__ bool __hge(H, H); __device__ bool __hisnan(H);
// clang-format on
