// What nvcc has and Clang's CUDA headers lack. A template yields to any overload that they do have.
#pragma once
#pragma clang system_header

#undef __managed__
#define __managed__ __device__
#undef __grid_constant__
#define __grid_constant__
#undef __maxnreg__
#define __maxnreg__(registers)

#ifndef __CUDACC_VER_MAJOR__
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
#endif

#define KERNHONE_LOAD(name) \
  template <class T>        \
  __device__ T name(const T*);
#define KERNHONE_STORE(name)  \
  template <class T, class U> \
  __device__ void name(T*, U);
// clang-format off
KERNHONE_LOAD(__ldg) KERNHONE_LOAD(__ldca) KERNHONE_LOAD(__ldcg) KERNHONE_LOAD(__ldcs) KERNHONE_LOAD(__ldcv) KERNHONE_LOAD(__ldlu)
KERNHONE_STORE(__stcg) KERNHONE_STORE(__stcs) KERNHONE_STORE(__stwb) KERNHONE_STORE(__stwt)
// clang-format on
#undef KERNHONE_LOAD
#undef KERNHONE_STORE
