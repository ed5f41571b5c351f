#pragma once

typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

// clang-format off
#define KERNHONE_COMPLEX(C, T, f)                                                                     \
  __host__ __device__ C make_##C(T, T); __host__ __device__ C cuConj##f(C);                           \
  __host__ __device__ T cuCreal##f(C); __host__ __device__ T cuCimag##f(C); __host__ __device__ T cuCabs##f(C); \
  __host__ __device__ C cuCadd##f(C, C); __host__ __device__ C cuCsub##f(C, C);                       \
  __host__ __device__ C cuCmul##f(C, C); __host__ __device__ C cuCdiv##f(C, C); __host__ __device__ C cuCfma##f(C, C, C);
KERNHONE_COMPLEX(cuFloatComplex, float, f) KERNHONE_COMPLEX(cuDoubleComplex, double, )
    // clang-format on
    __host__ __device__ cuComplex make_cuComplex(float, float);
