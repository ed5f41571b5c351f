// Integer intrinsics, conversions, and arithmetic with a named rounding.
#pragma once

#define KERNHONE_BITS(name, To, From) \
  KERNHONE_DEVICE To name(From value) { return __builtin_bit_cast(To, value); }
KERNHONE_BITS(__float_as_int, int, float)
KERNHONE_BITS(__float_as_uint, unsigned, float)
KERNHONE_BITS(__int_as_float, float, int)
KERNHONE_BITS(__uint_as_float, float, unsigned)
KERNHONE_BITS(__double_as_longlong, long long, double)
KERNHONE_BITS(__longlong_as_double, double, long long)
KERNHONE_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
KERNHONE_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
KERNHONE_DEVICE unsigned long long __kernhone_join(unsigned high, unsigned low) {
  return (unsigned long long)high << 32 | low;
}
KERNHONE_DEVICE double __hiloint2double(int high, int low) {
  return __longlong_as_double(__kernhone_join(high, low));
}

KERNHONE_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
KERNHONE_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
KERNHONE_DEVICE int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
KERNHONE_DEVICE int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
KERNHONE_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
KERNHONE_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
KERNHONE_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
KERNHONE_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
KERNHONE_DEVICE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
KERNHONE_DEVICE int __mul24(int a, int b) { return (long)(a << 8 >> 8) * (b << 8 >> 8); }
KERNHONE_DEVICE int __mulhi(int a, int b) { return (long)a * b >> 32; }
KERNHONE_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
KERNHONE_DEVICE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
KERNHONE_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
KERNHONE_DEVICE int __hadd(int a, int b) { return ((long)a + b) >> 1; }
KERNHONE_DEVICE int __rhadd(int a, int b) { return ((long)a + b + 1) >> 1; }
KERNHONE_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return ((long)a + b) >> 1; }
KERNHONE_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return ((long)a + b + 1) >> 1; }
KERNHONE_DEVICE unsigned __sad(int a, int b, unsigned sum) { return sum + __builtin_labs((long)a - b); }
KERNHONE_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + (a > b ? a - b : b - a);
}
KERNHONE_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
  return __kernhone_join(high, low) << (by < 32 ? by : 32) >> 32;
}
KERNHONE_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
  return __kernhone_join(high, low) >> (by < 32 ? by : 32);
}
KERNHONE_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return __funnelshift_lc(low, high, by & 31);
}
KERNHONE_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return __funnelshift_rc(low, high, by & 31);
}
KERNHONE_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= (__kernhone_join(high, low) >> 8 * (choice >> 4 * i & 7) & 255) << 8 * i;
  }
  return result;
}
#define KERNHONE_DOT(T, Byte)                 \
  KERNHONE_DEVICE T __dp4a(T a, T b, T sum) { \
    for (int i = 0; i < 32; i += 8) {         \
      sum += (Byte)(a >> i) * (Byte)(b >> i); \
    }                                         \
    return sum;                               \
  }
KERNHONE_DOT(int, signed char)
KERNHONE_DOT(unsigned, unsigned char)

#define KERNHONE_TO_INTEGER(From, suffix, name, To)                                            \
  KERNHONE_DEVICE To __##From##2##name##_rn(From x) { return (To)__builtin_rint##suffix(x); }  \
  KERNHONE_DEVICE To __##From##2##name##_rd(From x) { return (To)__builtin_floor##suffix(x); } \
  KERNHONE_DEVICE To __##From##2##name##_ru(From x) { return (To)__builtin_ceil##suffix(x); }  \
  KERNHONE_DEVICE To __##From##2##name##_rz(From x) { return (To)x; }                          \
  KERNHONE_DEVICE From __##name##2##From##_rn(To x) { return (From)x; }
#define KERNHONE_TO_INTEGERS(From, suffix)          \
  KERNHONE_TO_INTEGER(From, suffix, int, int)       \
  KERNHONE_TO_INTEGER(From, suffix, uint, unsigned) \
  KERNHONE_TO_INTEGER(From, suffix, ll, long long)  \
  KERNHONE_TO_INTEGER(From, suffix, ull, unsigned long long)
KERNHONE_TO_INTEGERS(float, f)
KERNHONE_TO_INTEGERS(double, )
KERNHONE_DEVICE float __double2float_rn(double x) { return (float)x; }

// These are never fused with their neighbours.
#define KERNHONE_ROUNDED(name, T, result) \
  KERNHONE_DEVICE T name(T a, T b) { _Pragma("clang fp contract(off)") return result; }
#define KERNHONE_ARITHMETIC(letter, T, suffix)                                     \
  KERNHONE_ROUNDED(__##letter##add_rn, T, a + b)                                   \
  KERNHONE_ROUNDED(__##letter##sub_rn, T, a - b)                                   \
  KERNHONE_ROUNDED(__##letter##mul_rn, T, a* b)                                    \
  KERNHONE_ROUNDED(__##letter##div_rn, T, a / b)                                   \
  KERNHONE_DEVICE T __##letter##rcp_rn(T x) { return 1 / x; }                      \
  KERNHONE_DEVICE T __##letter##sqrt_rn(T x) { return __builtin_sqrt##suffix(x); } \
  KERNHONE_DEVICE T __fma##suffix##_rn(T a, T b, T c) { return __builtin_fma##suffix(a, b, c); }
KERNHONE_ARITHMETIC(f, float, f)
KERNHONE_ARITHMETIC(d, double, )
