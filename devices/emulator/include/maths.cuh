// The maths library. The emulator binds __kernhone_maths_NAME to the C library's NAME, and
// __kernhone_quick_NAME too, which the estimate counts as the GPU's approximate instruction.
#pragma once

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define HUGE_VAL (__builtin_huge_val())
#define HUGE_VALF (__builtin_huge_valf())

#define KERNHONE_LIBRARY extern "C" __device__ __attribute__((const))

// Integers, and a mixture of types, are taken as double. Other types have no such overload.
template <bool>
struct __kernhone_if {};
template <>
struct __kernhone_if<true> {
  typedef double type;
};
#define KERNHONE_IF(condition) typename __kernhone_if<(condition)>::type

#define KERNHONE_UNARY(name, from)                                    \
  KERNHONE_DEVICE float name##f(float x) { return from##name##f(x); } \
  KERNHONE_DEVICE float name(float x) { return from##name##f(x); }    \
  KERNHONE_DEVICE double name(double x) { return from##name(x); }     \
  template <class T>                                                  \
  KERNHONE_DEVICE KERNHONE_IF(__is_integral(T)) name(T x) {           \
    return from##name((double)x);                                     \
  }                                                                   \
  namespace std {                                                     \
  using ::name;                                                       \
  using ::name##f;                                                    \
  }
#define KERNHONE_BINARY(name, from)                                                      \
  KERNHONE_DEVICE float name##f(float x, float y) { return from##name##f(x, y); }        \
  KERNHONE_DEVICE float name(float x, float y) { return from##name##f(x, y); }           \
  KERNHONE_DEVICE double name(double x, double y) { return from##name(x, y); }           \
  template <class T, class U>                                                            \
  KERNHONE_DEVICE KERNHONE_IF(__is_arithmetic(T) && __is_arithmetic(U)) name(T x, U y) { \
    return from##name((double)x, (double)y);                                             \
  }                                                                                      \
  namespace std {                                                                        \
  using ::name;                                                                          \
  using ::name##f;                                                                       \
  }
#define KERNHONE_LIBRARY_1(name)                            \
  KERNHONE_LIBRARY float __kernhone_maths_##name##f(float); \
  KERNHONE_LIBRARY double __kernhone_maths_##name(double);  \
  KERNHONE_UNARY(name, __kernhone_maths_)
#define KERNHONE_LIBRARY_2(name)                                   \
  KERNHONE_LIBRARY float __kernhone_maths_##name##f(float, float); \
  KERNHONE_LIBRARY double __kernhone_maths_##name(double, double); \
  KERNHONE_BINARY(name, __kernhone_maths_)

KERNHONE_UNARY(sqrt, __builtin_)
KERNHONE_UNARY(fabs, __builtin_)
KERNHONE_UNARY(floor, __builtin_)
KERNHONE_UNARY(ceil, __builtin_)
KERNHONE_UNARY(trunc, __builtin_)
KERNHONE_UNARY(round, __builtin_)
KERNHONE_UNARY(rint, __builtin_)
KERNHONE_UNARY(nearbyint, __builtin_)
KERNHONE_BINARY(fmin, __builtin_)
KERNHONE_BINARY(fmax, __builtin_)
KERNHONE_BINARY(copysign, __builtin_)
KERNHONE_LIBRARY_1(sin)
KERNHONE_LIBRARY_1(cos)
KERNHONE_LIBRARY_1(tan)
KERNHONE_LIBRARY_1(asin)
KERNHONE_LIBRARY_1(acos)
KERNHONE_LIBRARY_1(atan)
KERNHONE_LIBRARY_1(sinh)
KERNHONE_LIBRARY_1(cosh)
KERNHONE_LIBRARY_1(tanh)
KERNHONE_LIBRARY_1(asinh)
KERNHONE_LIBRARY_1(acosh)
KERNHONE_LIBRARY_1(atanh)
KERNHONE_LIBRARY_1(exp)
KERNHONE_LIBRARY_1(exp2)
KERNHONE_LIBRARY_1(exp10)
KERNHONE_LIBRARY_1(expm1)
KERNHONE_LIBRARY_1(log)
KERNHONE_LIBRARY_1(log2)
KERNHONE_LIBRARY_1(log10)
KERNHONE_LIBRARY_1(log1p)
KERNHONE_LIBRARY_1(logb)
KERNHONE_LIBRARY_1(cbrt)
KERNHONE_LIBRARY_1(erf)
KERNHONE_LIBRARY_1(erfc)
KERNHONE_LIBRARY_1(lgamma)
KERNHONE_LIBRARY_1(tgamma)
KERNHONE_LIBRARY_2(pow)
KERNHONE_LIBRARY_2(atan2)
KERNHONE_LIBRARY_2(hypot)
KERNHONE_LIBRARY_2(fmod)
KERNHONE_LIBRARY_2(remainder)
KERNHONE_LIBRARY_2(fdim)
KERNHONE_LIBRARY_2(nextafter)

#define KERNHONE_QUICK(name)                             \
  KERNHONE_LIBRARY float __kernhone_quick_##name(float); \
  KERNHONE_DEVICE float __##name(float x) { return __kernhone_quick_##name(x); }
KERNHONE_QUICK(sinf)
KERNHONE_QUICK(cosf)
KERNHONE_QUICK(tanf)
KERNHONE_QUICK(tanhf)
KERNHONE_QUICK(expf)
KERNHONE_QUICK(exp10f)
KERNHONE_QUICK(logf)
KERNHONE_QUICK(log2f)
KERNHONE_QUICK(log10f)
KERNHONE_LIBRARY float __kernhone_quick_powf(float, float);
KERNHONE_LIBRARY float __kernhone_quick_sqrtf(float);
KERNHONE_DEVICE float __powf(float x, float y) { return __kernhone_quick_powf(x, y); }
KERNHONE_DEVICE void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x), *cosine = __cosf(x);
}
KERNHONE_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
KERNHONE_DEVICE float fdividef(float x, float y) { return x / y; }
// The estimate reads permission to use a reciprocal as the GPU's approximate division.
KERNHONE_DEVICE float __fdividef(float x, float y) {
#if __clang_major__ >= 18
#pragma clang fp reciprocal(on)
#endif
  return x / y;
}
KERNHONE_DEVICE float rsqrtf(float x) { return __fdividef(1, __kernhone_quick_sqrtf(x)); }
KERNHONE_DEVICE float rsqrt(float x) { return rsqrtf(x); }
KERNHONE_DEVICE double rsqrt(double x) { return 1 / sqrt(x); }
KERNHONE_DEVICE float __frsqrt_rn(float x) { return rsqrt((double)x); }
KERNHONE_DEVICE float pow(float x, int y) { return powf(x, y); }

KERNHONE_LIBRARY double __kernhone_maths_ldexp(double, int);
KERNHONE_LIBRARY int __kernhone_maths_ilogb(double);

// The functions that are made of the others, for one type and one suffix of their names.
#define KERNHONE_DERIVED(T, f)                                                                              \
  KERNHONE_DEVICE T fma##f(T a, T b, T c) {                                                                 \
    return sizeof(T) == 4 ? __builtin_fmaf(a, b, c) : __builtin_fma(a, b, c);                               \
  }                                                                                                         \
  KERNHONE_DEVICE T rcbrt##f(T x) { return 1 / cbrt(x); }                                                   \
  KERNHONE_DEVICE T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                                         \
  KERNHONE_DEVICE T norm3d##f(T x, T y, T z) { return sqrt(x * x + y * y + z * z); }                        \
  KERNHONE_DEVICE T rnorm3d##f(T x, T y, T z) { return rsqrt(x * x + y * y + z * z); }                      \
  KERNHONE_DEVICE T normcdf##f(T x) { return erfc(x * (T) - M_SQRT1_2) / 2; }                               \
  KERNHONE_DEVICE T sinpi##f(T x) { return x == rint(x) ? 0 * x : sin(M_PI * remainder((double)x, 2.0)); }  \
  KERNHONE_DEVICE T cospi##f(T x) { return sin(M_PI * (0.5 - fabs(remainder((double)x, 2.0)))); }           \
  KERNHONE_DEVICE void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }             \
  KERNHONE_DEVICE void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi##f(x), *cosine = cospi##f(x); } \
  KERNHONE_DEVICE T ldexp##f(T x, int power) { return __kernhone_maths_ldexp(x, power); }                   \
  KERNHONE_DEVICE T scalbn##f(T x, int power) { return __kernhone_maths_ldexp(x, power); }                  \
  KERNHONE_DEVICE int ilogb##f(T x) { return __kernhone_maths_ilogb(x); }                                   \
  KERNHONE_DEVICE T frexp##f(T x, int* power) {                                                             \
    *power = x == 0 || !__builtin_isfinite(x) ? 0 : __kernhone_maths_ilogb(x) + 1;                          \
    return __kernhone_maths_ldexp(x, -*power);                                                              \
  }                                                                                                         \
  KERNHONE_DEVICE T modf##f(T x, T* whole) {                                                                \
    *whole = trunc(x);                                                                                      \
    return copysign(__builtin_isinf(x) ? (T)0 : x - trunc(x), x);                                           \
  }                                                                                                         \
  KERNHONE_DEVICE long lrint##f(T x) { return rint(x); }                                                    \
  KERNHONE_DEVICE long lround##f(T x) { return round(x); }                                                  \
  KERNHONE_DEVICE long long llrint##f(T x) { return rint(x); }                                              \
  KERNHONE_DEVICE long long llround##f(T x) { return round(x); }
KERNHONE_DERIVED(float, f)
KERNHONE_DERIVED(float, )
KERNHONE_DERIVED(double, )

template <class A, class B, class C>
KERNHONE_DEVICE KERNHONE_IF(__is_arithmetic(A) && __is_arithmetic(B) && __is_arithmetic(C))
    fma(A a, B b, C c) {
  return __builtin_fma(a, b, c);
}

#define KERNHONE_CLASSES(T)                                            \
  KERNHONE_DEVICE bool isnan(T x) { return __builtin_isnan(x); }       \
  KERNHONE_DEVICE bool isinf(T x) { return __builtin_isinf(x); }       \
  KERNHONE_DEVICE bool isfinite(T x) { return __builtin_isfinite(x); } \
  KERNHONE_DEVICE bool signbit(T x) { return __builtin_signbit(x); }   \
  KERNHONE_DEVICE T abs(T x) { return fabs(x); }
KERNHONE_CLASSES(float)
KERNHONE_CLASSES(double)
KERNHONE_DEVICE int abs(int x) { return __builtin_abs(x); }
KERNHONE_DEVICE long abs(long x) { return __builtin_labs(x); }
KERNHONE_DEVICE long long abs(long long x) { return __builtin_llabs(x); }
KERNHONE_DEVICE long labs(long x) { return abs(x); }
KERNHONE_DEVICE long long llabs(long long x) { return abs(x); }

#define KERNHONE_ORDER(prefix, Result, A, B)                                             \
  KERNHONE_DEVICE Result prefix##min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
  KERNHONE_DEVICE Result prefix##max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define KERNHONE_ORDERS(T)                             \
  KERNHONE_ORDER(, T, T, T)                            \
  KERNHONE_ORDER(, unsigned T, unsigned T, unsigned T) \
  KERNHONE_ORDER(, unsigned T, T, unsigned T)          \
  KERNHONE_ORDER(, unsigned T, unsigned T, T)
KERNHONE_ORDERS(int)
KERNHONE_ORDERS(long)
KERNHONE_ORDERS(long long)
KERNHONE_ORDER(u, unsigned, unsigned, unsigned)
KERNHONE_ORDER(ll, long long, long long, long long)
KERNHONE_ORDER(ull, unsigned long long, unsigned long long, unsigned long long)
#define KERNHONE_REAL_ORDER(Result, A, B)                                     \
  KERNHONE_DEVICE Result min(A a, B b) { return fmin((Result)a, (Result)b); } \
  KERNHONE_DEVICE Result max(A a, B b) { return fmax((Result)a, (Result)b); }
KERNHONE_REAL_ORDER(float, float, float)
KERNHONE_REAL_ORDER(double, double, double)
KERNHONE_REAL_ORDER(double, float, double)
KERNHONE_REAL_ORDER(double, double, float)

namespace std {
using ::abs, ::fma, ::fmaf, ::frexp, ::ilogb, ::isfinite, ::isinf, ::isnan, ::labs, ::ldexp, ::llabs,
    ::llrint, ::llround, ::lrint, ::lround, ::memcpy, ::memset, ::modf, ::printf, ::scalbn, ::signbit,
    ::size_t;
}
