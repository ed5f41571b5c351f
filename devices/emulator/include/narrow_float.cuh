// What half and bfloat16 have in common. Each is a record that converts to and from float, in which every
// operation is done and then rounded once.
#pragma once

#define KERNHONE_NARROW_OPERATOR(T, T2, symbol, name)                                       \
  KERNHONE_BOTH T operator symbol(T a, T b) { return (float)a symbol(float) b; }            \
  KERNHONE_BOTH T2 operator symbol(T2 a, T2 b) { return {a.x symbol b.x, a.y symbol b.y}; } \
  KERNHONE_BOTH T& operator symbol## = (T & a, T b) { return a = a symbol b; }              \
  KERNHONE_BOTH T2& operator symbol## = (T2 & a, T2 b) { return a = a symbol b; }           \
  KERNHONE_BOTH T __h##name(T a, T b) { return a symbol b; }                                \
  KERNHONE_BOTH T2 __h##name##2(T2 a, T2 b) { return a symbol b; }

#define KERNHONE_NARROW_COMPARISON(T, symbol, name)                                 \
  KERNHONE_BOTH bool operator symbol(T a, T b) { return (float)a symbol(float) b; } \
  KERNHONE_BOTH bool __h##name(T a, T b) { return a symbol b; }

#define KERNHONE_NARROW_FUNCTION(T, T2, name)                  \
  KERNHONE_DEVICE T h##name(T a) { return name##f((float)a); } \
  KERNHONE_DEVICE T2 h2##name(T2 a) { return {h##name(a.x), h##name(a.y)}; }

#define KERNHONE_NARROW_SHUFFLE(T, Bits, name)                                                         \
  KERNHONE_DEVICE T name(KernhoneLanes mask, T value, int lane, int width = warpSize) {                \
    return __builtin_bit_cast(T, (Bits)name(mask, (int)__builtin_bit_cast(Bits, value), lane, width)); \
  }

#define KERNHONE_NARROW_SHARING(T, Bits)                                                             \
  KERNHONE_NARROW_SHUFFLE(T, Bits, __shfl_sync)                                                      \
  KERNHONE_NARROW_SHUFFLE(T, Bits, __shfl_up_sync)                                                   \
  KERNHONE_NARROW_SHUFFLE(T, Bits, __shfl_down_sync)                                                 \
  KERNHONE_NARROW_SHUFFLE(T, Bits, __shfl_xor_sync)                                                  \
  KERNHONE_DEVICE T atomicAdd(T* at, T value) {                                                      \
    return __builtin_bit_cast(T, __kernhone_update((Bits*)at, [=](Bits old) {                        \
                                return __builtin_bit_cast(Bits, __builtin_bit_cast(T, old) + value); \
                              }));                                                                   \
  }

// `name` is as in the conversions' names. __kernhone_to_##name rounds a double, and __kernhone_from_##name
// widens.
#define KERNHONE_NARROW_FLOAT(T, T2, name)                                                              \
  struct T {                                                                                            \
    unsigned short __x;                                                                                 \
    T() = default;                                                                                      \
    template <class From, class = KERNHONE_IF(__is_arithmetic(From))>                                   \
    KERNHONE_BOTH T(From value) : __x(__kernhone_to_##name(value)) {}                                   \
    KERNHONE_BOTH operator float() const { return __kernhone_from_##name(__x); }                        \
  };                                                                                                    \
  struct alignas(4) T2 {                                                                                \
    T x, y;                                                                                             \
    T2() = default;                                                                                     \
    KERNHONE_BOTH T2(T x, T y) : x(x), y(y) {}                                                          \
  };                                                                                                    \
  KERNHONE_BOTH T __float2##name(float a) { return a; }                                                 \
  KERNHONE_BOTH T __float2##name##_rn(float a) { return a; }                                            \
  KERNHONE_BOTH T __double2##name(double a) { return a; }                                               \
  KERNHONE_BOTH T __int2##name##_rn(int a) { return a; }                                                \
  KERNHONE_BOTH float __##name##2float(T a) { return a; }                                               \
  KERNHONE_BOTH int __##name##2int_rz(T a) { return (float)a; }                                         \
  KERNHONE_BOTH int __##name##2int_rn(T a) { return __builtin_rintf(a); }                               \
  KERNHONE_BOTH unsigned short __##name##_as_ushort(T a) { return a.__x; }                              \
  KERNHONE_BOTH short __##name##_as_short(T a) { return a.__x; }                                        \
  KERNHONE_BOTH T __ushort_as_##name(unsigned short a) { return __builtin_bit_cast(T, a); }             \
  KERNHONE_BOTH T __short_as_##name(short a) { return __builtin_bit_cast(T, a); }                       \
  KERNHONE_BOTH T2 make_##name##2(T x, T y) { return {x, y}; }                                          \
  KERNHONE_BOTH T2 __halves2##name##2(T x, T y) { return {x, y}; }                                      \
  KERNHONE_BOTH T2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                           \
  KERNHONE_BOTH T2 __float2##name##2_rn(float a) { return {a, a}; }                                     \
  KERNHONE_BOTH T2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                               \
  KERNHONE_BOTH T2 __##name##2##name##2(T a) { return {a, a}; }                                         \
  KERNHONE_BOTH float2 __##name##22float2(T2 a) { return {a.x, a.y}; }                                  \
  KERNHONE_BOTH float __low2float(T2 a) { return a.x; }                                                 \
  KERNHONE_BOTH float __high2float(T2 a) { return a.y; }                                                \
  KERNHONE_BOTH T __low2##name(T2 a) { return a.x; }                                                    \
  KERNHONE_BOTH T __high2##name(T2 a) { return a.y; }                                                   \
  KERNHONE_BOTH T operator-(T a) { return -(float)a; }                                                  \
  KERNHONE_BOTH T2 operator-(T2 a) { return {-a.x, -a.y}; }                                             \
  KERNHONE_BOTH T __hneg(T a) { return -a; }                                                            \
  KERNHONE_BOTH T __habs(T a) { return __builtin_fabsf(a); }                                            \
  KERNHONE_BOTH bool __hisnan(T a) { return __builtin_isnan((float)a); }                                \
  KERNHONE_BOTH T __hmin(T a, T b) { return __builtin_fminf(a, b); }                                    \
  KERNHONE_BOTH T __hmax(T a, T b) { return __builtin_fmaxf(a, b); }                                    \
  KERNHONE_BOTH T2 __hmin2(T2 a, T2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }                 \
  KERNHONE_BOTH T2 __hmax2(T2 a, T2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }                 \
  KERNHONE_BOTH T __hfma(T a, T b, T c) { return (double)(float)a * (float)b + (float)c; }              \
  KERNHONE_BOTH T2 __hfma2(T2 a, T2 b, T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
  KERNHONE_NARROW_OPERATOR(T, T2, +, add)                                                               \
  KERNHONE_NARROW_OPERATOR(T, T2, -, sub)                                                               \
  KERNHONE_NARROW_OPERATOR(T, T2, *, mul)                                                               \
  KERNHONE_NARROW_OPERATOR(T, T2, /, div)                                                               \
  KERNHONE_NARROW_COMPARISON(T, ==, eq)                                                                 \
  KERNHONE_NARROW_COMPARISON(T, !=, neu)                                                                \
  KERNHONE_NARROW_COMPARISON(T, <, lt)                                                                  \
  KERNHONE_NARROW_COMPARISON(T, <=, le)                                                                 \
  KERNHONE_NARROW_COMPARISON(T, >, gt)                                                                  \
  KERNHONE_NARROW_COMPARISON(T, >=, ge)                                                                 \
  KERNHONE_NARROW_FUNCTION(T, T2, sqrt)                                                                 \
  KERNHONE_NARROW_FUNCTION(T, T2, rsqrt)                                                                \
  KERNHONE_NARROW_FUNCTION(T, T2, exp)                                                                  \
  KERNHONE_NARROW_FUNCTION(T, T2, log)                                                                  \
  KERNHONE_NARROW_FUNCTION(T, T2, sin)                                                                  \
  KERNHONE_NARROW_FUNCTION(T, T2, cos)                                                                  \
  KERNHONE_NARROW_FUNCTION(T, T2, floor)                                                                \
  KERNHONE_NARROW_FUNCTION(T, T2, ceil)                                                                 \
  KERNHONE_NARROW_SHARING(T, unsigned short)                                                            \
  KERNHONE_NARROW_SHARING(T2, unsigned)
