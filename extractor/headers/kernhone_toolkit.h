// Read before every source that is parsed with a CUDA Toolkit's headers.
#pragma once
#pragma clang system_header

#include <__clang_cuda_runtime_wrapper.h>

#include "kernhone_nvcc_only.h"

// nvcc has these for host code too. As templates, they yield to a project's own.
#define KERNHONE_ON_HOST(Result, name, ...) \
  template <class = void>                   \
  __host__ Result name(__VA_ARGS__);
#define KERNHONE_EXTREMES(Result, A, B) \
  KERNHONE_ON_HOST(Result, min, A, B) KERNHONE_ON_HOST(Result, max, A, B)
#define KERNHONE_MIXED(Narrow, Wide)        \
  KERNHONE_EXTREMES(Narrow, Narrow, Narrow) \
  KERNHONE_EXTREMES(Wide, Wide, Wide)       \
  KERNHONE_EXTREMES(Wide, Narrow, Wide) KERNHONE_EXTREMES(Wide, Wide, Narrow)
#define KERNHONE_MATHS(name) KERNHONE_ON_HOST(double, name, double) KERNHONE_ON_HOST(float, name##f, float)
// clang-format off
KERNHONE_MIXED(int, unsigned) KERNHONE_MIXED(long, unsigned long)
KERNHONE_MIXED(long long, unsigned long long) KERNHONE_MIXED(float, double)
KERNHONE_MATHS(rsqrt) KERNHONE_MATHS(rcbrt) KERNHONE_MATHS(sinpi) KERNHONE_MATHS(cospi) KERNHONE_MATHS(erfinv)
KERNHONE_MATHS(erfcinv) KERNHONE_MATHS(erfcx) KERNHONE_MATHS(normcdf) KERNHONE_MATHS(normcdfinv)
// clang-format on
#undef KERNHONE_ON_HOST
#undef KERNHONE_EXTREMES
#undef KERNHONE_MIXED
#undef KERNHONE_MATHS
