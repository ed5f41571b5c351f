// The device's maths library.
#pragma once
#pragma clang system_header

// clang-format off
#define KERNHONE_FORMS(form, name) form(name, float) form(name, double) form(name##f, float)
#define KERNHONE_UNARY(name, T) __device__ T name(T);
#define KERNHONE_BINARY(name, T) __device__ T name(T, T);
#define KERNHONE_TERNARY(name, T) __device__ T name(T, T, T);
#define KERNHONE_SCALED(name, T) __device__ T name(T, int);
#define KERNHONE_SPLIT(name, T) __device__ T name(T, int*);
#define KERNHONE_PARTS(name, T) __device__ T name(T, T*);
#define KERNHONE_PAIR(name, T) __device__ void name(T, T*, T*);
#define KERNHONE_ORDERED(name, T) __device__ T name(int, T);
#define KERNHONE_TO_INT(name, T) __device__ int name(T);
#define KERNHONE_TO_LONG(name, T) __device__ long name(T);
#define KERNHONE_TO_LONG_LONG(name, T) __device__ long long name(T);
#define KERNHONE_1(name) KERNHONE_FORMS(KERNHONE_UNARY, name)
#define KERNHONE_2(name) KERNHONE_FORMS(KERNHONE_BINARY, name)

KERNHONE_1(acos) KERNHONE_1(acosh) KERNHONE_1(asin) KERNHONE_1(asinh) KERNHONE_1(atan) KERNHONE_1(atanh)
KERNHONE_1(cbrt) KERNHONE_1(ceil) KERNHONE_1(cos) KERNHONE_1(cosh) KERNHONE_1(cospi) KERNHONE_1(erf)
KERNHONE_1(erfc) KERNHONE_1(erfcinv) KERNHONE_1(erfcx) KERNHONE_1(erfinv) KERNHONE_1(exp) KERNHONE_1(exp10)
KERNHONE_1(exp2) KERNHONE_1(expm1) KERNHONE_1(fabs) KERNHONE_1(floor) KERNHONE_1(j0) KERNHONE_1(j1)
KERNHONE_1(lgamma) KERNHONE_1(log) KERNHONE_1(log10) KERNHONE_1(log1p) KERNHONE_1(log2) KERNHONE_1(logb)
KERNHONE_1(nearbyint) KERNHONE_1(normcdf) KERNHONE_1(normcdfinv) KERNHONE_1(rcbrt) KERNHONE_1(rint)
KERNHONE_1(round) KERNHONE_1(rsqrt) KERNHONE_1(sin) KERNHONE_1(sinh) KERNHONE_1(sinpi) KERNHONE_1(sqrt)
KERNHONE_1(tan) KERNHONE_1(tanh) KERNHONE_1(tgamma) KERNHONE_1(trunc) KERNHONE_1(y0) KERNHONE_1(y1)
KERNHONE_2(atan2) KERNHONE_2(copysign) KERNHONE_2(fdim) KERNHONE_2(fmax) KERNHONE_2(fmin) KERNHONE_2(fmod)
KERNHONE_2(hypot) KERNHONE_2(nextafter) KERNHONE_2(pow) KERNHONE_2(remainder) KERNHONE_2(rhypot)
KERNHONE_FORMS(KERNHONE_TERNARY, fma) KERNHONE_FORMS(KERNHONE_TERNARY, norm3d) KERNHONE_FORMS(KERNHONE_TERNARY, rnorm3d)
KERNHONE_FORMS(KERNHONE_SCALED, ldexp) KERNHONE_FORMS(KERNHONE_SCALED, scalbn) KERNHONE_FORMS(KERNHONE_SPLIT, frexp)
KERNHONE_FORMS(KERNHONE_PARTS, modf) KERNHONE_FORMS(KERNHONE_PAIR, sincos) KERNHONE_FORMS(KERNHONE_PAIR, sincospi)
KERNHONE_FORMS(KERNHONE_ORDERED, jn) KERNHONE_FORMS(KERNHONE_ORDERED, yn) KERNHONE_FORMS(KERNHONE_TO_INT, ilogb)
KERNHONE_FORMS(KERNHONE_TO_LONG, lrint) KERNHONE_FORMS(KERNHONE_TO_LONG, lround)
KERNHONE_FORMS(KERNHONE_TO_LONG_LONG, llrint) KERNHONE_FORMS(KERNHONE_TO_LONG_LONG, llround)
KERNHONE_SCALED(pow, float) KERNHONE_SCALED(pow, double) KERNHONE_BINARY(fdividef, float)

#define KERNHONE_TEST(name) __device__ bool name(float); __device__ bool name(double);
KERNHONE_TEST(isfinite) KERNHONE_TEST(isinf) KERNHONE_TEST(isnan) KERNHONE_TEST(signbit)
__device__ double nan(const char*);
__device__ float nanf(const char*);

KERNHONE_UNARY(abs, int) KERNHONE_UNARY(abs, long) KERNHONE_UNARY(abs, long long) KERNHONE_UNARY(abs, float)
KERNHONE_UNARY(abs, double) KERNHONE_UNARY(labs, long) KERNHONE_UNARY(llabs, long long)

#define KERNHONE_EXTREMES(T, U) \
  __host__ __device__ decltype((T)0 + (U)0) min(T, U); __host__ __device__ decltype((T)0 + (U)0) max(T, U);
#define KERNHONE_MIXED(T, U) \
  KERNHONE_EXTREMES(T, T) KERNHONE_EXTREMES(T, U) KERNHONE_EXTREMES(U, T) KERNHONE_EXTREMES(U, U)
KERNHONE_MIXED(int, unsigned) KERNHONE_MIXED(long, unsigned long) KERNHONE_MIXED(long long, unsigned long long)
KERNHONE_MIXED(float, double)
KERNHONE_BINARY(umin, unsigned) KERNHONE_BINARY(umax, unsigned)
KERNHONE_BINARY(llmin, long long) KERNHONE_BINARY(llmax, long long)

KERNHONE_UNARY(__cosf, float) KERNHONE_UNARY(__exp10f, float) KERNHONE_UNARY(__expf, float)
KERNHONE_UNARY(__log10f, float) KERNHONE_UNARY(__log2f, float) KERNHONE_UNARY(__logf, float)
KERNHONE_UNARY(__sinf, float) KERNHONE_UNARY(__tanf, float) KERNHONE_UNARY(__tanhf, float)
KERNHONE_UNARY(__saturatef, float) KERNHONE_UNARY(__frsqrt_rn, float) KERNHONE_PAIR(__sincosf, float)
KERNHONE_BINARY(__powf, float) KERNHONE_BINARY(__fdividef, float)

#define KERNHONE_ROUNDED(r)                                                                                 \
  KERNHONE_BINARY(__fadd_##r, float) KERNHONE_BINARY(__fsub_##r, float) KERNHONE_BINARY(__fmul_##r, float)  \
  KERNHONE_BINARY(__fdiv_##r, float) KERNHONE_TERNARY(__fmaf_##r, float) KERNHONE_UNARY(__frcp_##r, float)  \
  KERNHONE_UNARY(__fsqrt_##r, float) KERNHONE_BINARY(__dadd_##r, double) KERNHONE_BINARY(__dsub_##r, double) \
  KERNHONE_BINARY(__dmul_##r, double) KERNHONE_BINARY(__ddiv_##r, double) KERNHONE_TERNARY(__fma_##r, double) \
  KERNHONE_UNARY(__drcp_##r, double) KERNHONE_UNARY(__dsqrt_##r, double)                                    \
  KERNHONE_TO_INT(__float2int_##r, float) KERNHONE_TO_INT(__double2int_##r, double)                         \
  KERNHONE_TO_LONG_LONG(__float2ll_##r, float) KERNHONE_TO_LONG_LONG(__double2ll_##r, double)               \
  __device__ unsigned __float2uint_##r(float); __device__ unsigned __double2uint_##r(double);               \
  __device__ float __int2float_##r(int); __device__ float __uint2float_##r(unsigned);                       \
  __device__ float __ll2float_##r(long long); __device__ double __ll2double_##r(long long);                 \
  __device__ float __double2float_##r(double);
KERNHONE_ROUNDED(rn) KERNHONE_ROUNDED(rz) KERNHONE_ROUNDED(ru) KERNHONE_ROUNDED(rd)
__device__ double __int2double_rn(int);
__device__ double __uint2double_rn(unsigned);

namespace std {
using ::abs; using ::acos; using ::acosh; using ::asin; using ::asinh; using ::atan; using ::atan2; using ::atanh;
using ::cbrt; using ::ceil; using ::copysign; using ::cos; using ::cosh; using ::erf; using ::erfc; using ::exp;
using ::exp2; using ::expm1; using ::fabs; using ::fdim; using ::floor; using ::fma; using ::fmax; using ::fmin;
using ::fmod; using ::frexp; using ::hypot; using ::ilogb; using ::isfinite; using ::isinf; using ::isnan;
using ::ldexp; using ::lgamma; using ::llrint; using ::llround; using ::log; using ::log10; using ::log1p;
using ::log2; using ::logb; using ::lrint; using ::lround; using ::modf; using ::nearbyint; using ::nextafter;
using ::pow; using ::remainder; using ::rint; using ::round; using ::scalbn; using ::signbit; using ::sin;
using ::sinh; using ::sqrt; using ::tan; using ::tanh; using ::tgamma; using ::trunc;
}
// clang-format on
