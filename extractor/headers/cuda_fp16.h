#pragma once

#include "kernhone_short_float.h"

KERNHONE_SHORT_FLOAT(__half, __half2, half)
typedef __half half;
typedef __half2 half2;
