#pragma once

#include "narrow_float.cuh"

// The top half of a float, rounded to the nearest even.
KERNHONE_BOTH unsigned short __kernhone_to_bfloat16(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
KERNHONE_BOTH float __kernhone_from_bfloat16(unsigned short bits) {
  return __builtin_bit_cast(float, (unsigned)bits << 16);
}

KERNHONE_NARROW_FLOAT(__nv_bfloat16, __nv_bfloat162, bfloat16)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
