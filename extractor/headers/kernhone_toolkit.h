// Read before every source that is parsed with a CUDA Toolkit's headers.
#pragma once
#pragma clang system_header

#include <__clang_cuda_runtime_wrapper.h>

#include "kernhone_nvcc_only.h"
