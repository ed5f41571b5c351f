// OpenCL C's built-in functions, for scalars and in part for vectors. Clang declares the others, and a kernel
// that calls one needs a real device.

#define KERNHONE_BUILT_IN static inline __attribute__((overloadable, always_inline, nodebug))

__attribute__((convergent, nomerge)) long __kernhone_meet(int operation, ulong mask, long value,
                                                          int lane, int width);

#define KERNHONE_POSITION(name, special, otherwise)                        \
  KERNHONE_BUILT_IN size_t name(uint axis) {                               \
    return (uint)(axis == 0   ? __nvvm_read_ptx_sreg_##special##_x()       \
                  : axis == 1 ? __nvvm_read_ptx_sreg_##special##_y()       \
                  : axis == 2 ? __nvvm_read_ptx_sreg_##special##_z()       \
                              : otherwise);                                \
  }
KERNHONE_POSITION(get_local_id, tid, 0)
KERNHONE_POSITION(get_group_id, ctaid, 0)
KERNHONE_POSITION(get_local_size, ntid, 1)
KERNHONE_POSITION(get_num_groups, nctaid, 1)
KERNHONE_BUILT_IN size_t get_global_id(uint axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }
KERNHONE_BUILT_IN size_t get_global_size(uint axis) { return get_num_groups(axis) * get_local_size(axis); }
KERNHONE_BUILT_IN size_t get_global_offset(uint axis) { return 0; }

KERNHONE_BUILT_IN void mem_fence(uint flags) { __kernhone_meet(KERNHONE_FENCE, 0, 0, 0, 0); }
KERNHONE_BUILT_IN void read_mem_fence(uint flags) { mem_fence(flags); }
KERNHONE_BUILT_IN void write_mem_fence(uint flags) { mem_fence(flags); }
KERNHONE_BUILT_IN void barrier(uint flags) { __kernhone_meet(KERNHONE_BARRIER, 0, 0, 0, 0); }
KERNHONE_BUILT_IN void work_group_barrier(uint flags) { barrier(flags); }

#define KERNHONE_WIDTHS(define, T, ...) \
  define(T, T##2, 2, __VA_ARGS__) define(T, T##4, 4, __VA_ARGS__) define(T, T##8, 8, __VA_ARGS__) define(T, T##16, 16, __VA_ARGS__)
#define KERNHONE_EACH(V, n, value) \
  V result;                        \
  _Pragma("unroll") for (int i = 0; i < n; ++i) { result[i] = value; } \
  return result;
#define KERNHONE_VECTOR_1(T, V, n, name) KERNHONE_BUILT_IN V name(V a) { KERNHONE_EACH(V, n, name(a[i])) }
#define KERNHONE_VECTOR_2(T, V, n, name) KERNHONE_BUILT_IN V name(V a, V b) { KERNHONE_EACH(V, n, name(a[i], b[i])) }
#define KERNHONE_VECTOR_3(T, V, n, name) \
  KERNHONE_BUILT_IN V name(V a, V b, V c) { KERNHONE_EACH(V, n, name(a[i], b[i], c[i])) }
#define KERNHONE_OF_1(T, name, value) KERNHONE_BUILT_IN T name(T a) { return value; } KERNHONE_WIDTHS(KERNHONE_VECTOR_1, T, name)
#define KERNHONE_OF_2(T, name, value) \
  KERNHONE_BUILT_IN T name(T a, T b) { return value; } KERNHONE_WIDTHS(KERNHONE_VECTOR_2, T, name)
#define KERNHONE_OF_3(T, name, value) \
  KERNHONE_BUILT_IN T name(T a, T b, T c) { return value; } KERNHONE_WIDTHS(KERNHONE_VECTOR_3, T, name)

// These need only the alignment of one element.
#define KERNHONE_LOAD(T, V, n, space) \
  KERNHONE_BUILT_IN V vload##n(size_t at, const space T* from) { KERNHONE_EACH(V, n, from[at * n + i]) }
#define KERNHONE_MOVES(T, V, n, space)                                  \
  KERNHONE_LOAD(T, V, n, space)                                         \
  KERNHONE_BUILT_IN void vstore##n(V value, size_t at, space T* to) {   \
    _Pragma("unroll") for (int i = 0; i < n; ++i) { to[at * n + i] = value[i]; } \
  }
#define KERNHONE_NUMBER(T)                                                                                    \
  KERNHONE_OF_2(T, min, b < a ? b : a) KERNHONE_OF_2(T, max, a < b ? b : a) KERNHONE_OF_3(T, clamp, min(max(a, b), c)) \
  KERNHONE_WIDTHS(KERNHONE_MOVES, T, __global) KERNHONE_WIDTHS(KERNHONE_MOVES, T, __local)                   \
  KERNHONE_WIDTHS(KERNHONE_MOVES, T, __private) KERNHONE_WIDTHS(KERNHONE_LOAD, T, __constant)
KERNHONE_NUMBER(uchar)
KERNHONE_NUMBER(int)
KERNHONE_NUMBER(uint)
KERNHONE_NUMBER(long)
KERNHONE_NUMBER(ulong)
KERNHONE_NUMBER(float)
KERNHONE_NUMBER(double)

#define KERNHONE_LIBRARY_1(T, suffix, name)                        \
  __attribute__((const)) T __kernhone_maths_##name##suffix(T);     \
  KERNHONE_OF_1(T, name, __kernhone_maths_##name##suffix(a))
#define KERNHONE_LIBRARY_2(T, suffix, name)                        \
  __attribute__((const)) T __kernhone_maths_##name##suffix(T, T);  \
  KERNHONE_OF_2(T, name, __kernhone_maths_##name##suffix(a, b))
#define KERNHONE_DOT(T)                                                                       \
  KERNHONE_BUILT_IN T dot(T##2 a, T##2 b) { return a.x * b.x + a.y * b.y; }                   \
  KERNHONE_BUILT_IN T dot(T##3 a, T##3 b) { return dot(a.xy, b.xy) + a.z * b.z; }             \
  KERNHONE_BUILT_IN T dot(T##4 a, T##4 b) { return dot(a.xyz, b.xyz) + a.w * b.w; }
#define KERNHONE_REAL(T, suffix)                                                                                     \
  KERNHONE_OF_1(T, sqrt, __builtin_sqrt##suffix(a)) KERNHONE_OF_1(T, rsqrt, 1 / sqrt(a))                            \
  KERNHONE_OF_1(T, fabs, __builtin_fabs##suffix(a)) KERNHONE_OF_1(T, floor, __builtin_floor##suffix(a))             \
  KERNHONE_OF_1(T, ceil, __builtin_ceil##suffix(a)) KERNHONE_OF_1(T, trunc, __builtin_trunc##suffix(a))             \
  KERNHONE_OF_1(T, round, __builtin_round##suffix(a)) KERNHONE_OF_1(T, rint, __builtin_rint##suffix(a))             \
  KERNHONE_OF_2(T, fmin, __builtin_fmin##suffix(a, b)) KERNHONE_OF_2(T, fmax, __builtin_fmax##suffix(a, b))         \
  KERNHONE_OF_2(T, copysign, __builtin_copysign##suffix(a, b)) KERNHONE_OF_3(T, fma, __builtin_fma##suffix(a, b, c)) \
  KERNHONE_OF_3(T, mad, a * b + c) KERNHONE_OF_3(T, mix, a + (b - a) * c) KERNHONE_DOT(T)                           \
  KERNHONE_LIBRARY_1(T, suffix, sin) KERNHONE_LIBRARY_1(T, suffix, cos) KERNHONE_LIBRARY_1(T, suffix, tan)          \
  KERNHONE_LIBRARY_1(T, suffix, asin) KERNHONE_LIBRARY_1(T, suffix, acos) KERNHONE_LIBRARY_1(T, suffix, atan)       \
  KERNHONE_LIBRARY_1(T, suffix, tanh) KERNHONE_LIBRARY_1(T, suffix, exp) KERNHONE_LIBRARY_1(T, suffix, exp2)        \
  KERNHONE_LIBRARY_1(T, suffix, log) KERNHONE_LIBRARY_1(T, suffix, log2) KERNHONE_LIBRARY_1(T, suffix, log10)       \
  KERNHONE_LIBRARY_1(T, suffix, erf) KERNHONE_LIBRARY_1(T, suffix, cbrt) KERNHONE_LIBRARY_2(T, suffix, pow)         \
  KERNHONE_LIBRARY_2(T, suffix, atan2) KERNHONE_LIBRARY_2(T, suffix, hypot) KERNHONE_LIBRARY_2(T, suffix, fmod)
KERNHONE_REAL(float, f)
KERNHONE_REAL(double, )

KERNHONE_OF_1(float, native_sqrt, sqrt(a))
KERNHONE_OF_1(float, native_rsqrt, rsqrt(a))
KERNHONE_OF_1(float, native_recip, 1 / a)
KERNHONE_OF_1(float, native_exp, exp(a))
KERNHONE_OF_1(float, native_log, log(a))
KERNHONE_OF_1(float, native_sin, sin(a))
KERNHONE_OF_1(float, native_cos, cos(a))
KERNHONE_OF_2(float, native_divide, a / b)

KERNHONE_BUILT_IN uint abs(int a) { return a < 0 ? -(uint)a : a; }
KERNHONE_BUILT_IN ulong abs(long a) { return a < 0 ? -(ulong)a : a; }
KERNHONE_OF_2(int, mul24, a * b)
KERNHONE_OF_2(uint, mul24, a * b)
KERNHONE_OF_3(int, mad24, a * b + c)
KERNHONE_OF_3(uint, mad24, a * b + c)

#define KERNHONE_ATOMIC(T, space, name, builtin) \
  KERNHONE_BUILT_IN T name(volatile space T* at, T value) { return builtin((space T*)at, value, __ATOMIC_RELAXED); }
#define KERNHONE_ATOMICS_IN(T, space, prefix)                                                                       \
  KERNHONE_ATOMIC(T, space, prefix##add, __atomic_fetch_add) KERNHONE_ATOMIC(T, space, prefix##sub, __atomic_fetch_sub) \
  KERNHONE_ATOMIC(T, space, prefix##min, __atomic_fetch_min) KERNHONE_ATOMIC(T, space, prefix##max, __atomic_fetch_max) \
  KERNHONE_ATOMIC(T, space, prefix##and, __atomic_fetch_and) KERNHONE_ATOMIC(T, space, prefix##or, __atomic_fetch_or)   \
  KERNHONE_ATOMIC(T, space, prefix##xor, __atomic_fetch_xor) KERNHONE_ATOMIC(T, space, prefix##xchg, __atomic_exchange_n) \
  KERNHONE_BUILT_IN T prefix##inc(volatile space T* at) { return prefix##add(at, (T)1); }                           \
  KERNHONE_BUILT_IN T prefix##dec(volatile space T* at) { return prefix##sub(at, (T)1); }                           \
  KERNHONE_BUILT_IN T prefix##cmpxchg(volatile space T* at, T expected, T value) {                                  \
    __atomic_compare_exchange_n((space T*)at, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);         \
    return expected;                                                                                                \
  }
#define KERNHONE_ATOMICS(T, prefix) KERNHONE_ATOMICS_IN(T, __global, prefix) KERNHONE_ATOMICS_IN(T, __local, prefix)
KERNHONE_ATOMICS(int, atomic_)
KERNHONE_ATOMICS(uint, atomic_)
KERNHONE_ATOMICS(int, atom_)
KERNHONE_ATOMICS(uint, atom_)
KERNHONE_ATOMICS(long, atom_)
KERNHONE_ATOMICS(ulong, atom_)
