// Read after kernhone_builtins.h for a source that is built for an AMD GPU, so that it takes hipcc's
// branches.
#pragma clang system_header

#undef __CUDA_ARCH__
#undef __CUDACC__
#undef __CUDA__
#undef __NVPTX__
#undef CUDA_VERSION
#undef CUDART_VERSION

#define __AMDGCN__ 1
#define __HIP__ 1
#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif
#ifndef __HIP_PLATFORM_HCC__
#define __HIP_PLATFORM_HCC__ 1
#endif
#define warpSize __AMDGCN_WAVEFRONT_SIZE
