#pragma once

#include "narrow_float.cuh"

template <class From>
KERNHONE_BOTH unsigned short __kernhone_to_half(From value) {
  return __builtin_bit_cast(unsigned short, (_Float16)value);
}
KERNHONE_BOTH float __kernhone_from_half(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

KERNHONE_NARROW_FLOAT(__half, __half2, half)
typedef __half half;
typedef __half2 half2;
