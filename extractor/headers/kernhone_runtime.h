// The host's runtime API. Only what decides a launch or an allocation needs its true parameters.
#pragma once
#pragma clang system_header

// clang-format off
enum cudaError {
  cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorInitializationError,
  cudaErrorCudartUnloading, cudaErrorInvalidConfiguration = 9, cudaErrorInsufficientDriver = 35,
  cudaErrorNoDevice = 100, cudaErrorInvalidDevice, cudaErrorNotReady = 600, cudaErrorLaunchFailure = 719,
  cudaErrorUnknown = 999
};
enum cudaMemcpyKind {
  cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };
enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxSharedMemoryPerBlock = 8, cudaDevAttrWarpSize = 10,
  cudaDevAttrClockRate = 13, cudaDevAttrMultiProcessorCount = 16, cudaDevAttrMemoryClockRate = 36,
  cudaDevAttrGlobalMemoryBusWidth, cudaDevAttrL2CacheSize, cudaDevAttrMaxThreadsPerMultiProcessor,
  cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrComputeCapabilityMinor, cudaDevAttrMaxSharedMemoryPerBlockOptin = 97
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed };
enum {
  cudaStreamDefault = 0, cudaStreamNonBlocking = 1, cudaEventDefault = 0, cudaEventBlockingSync = 1,
  cudaEventDisableTiming = 2, cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2,
  cudaHostRegisterDefault = 0, cudaMemAttachGlobal = 1, cudaDeviceMapHost = 8, cudaCpuDeviceId = -1
};
// clang-format on

typedef cudaError cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)

struct cudaDeviceProp {
  char name[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor,
      memPitch;
  int regsPerBlock, regsPerMultiprocessor, warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int major, minor, multiProcessorCount, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, l2CacheSize;
  int clockRate, memoryClockRate, memoryBusWidth, computeMode, concurrentKernels, cooperativeLaunch;
  int integrated, canMapHostMemory, managedMemory, unifiedAddressing, ECCEnabled, pciBusID, pciDeviceID;
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  struct cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

// Clang turns <<<...>>> into calls of these, and drops the launch from the AST if they are missing.
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = 0);
extern "C" __device__ void* cudaGetParameterBuffer(size_t, size_t);
extern "C" __device__ cudaError_t cudaLaunchDevice(void*, void*, dim3, dim3, unsigned, cudaStream_t);

const char* cudaGetErrorName(cudaError_t);
const char* cudaGetErrorString(cudaError_t);
__host__ __device__ cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
template <class T>
cudaError_t cudaLaunchKernel(T*, dim3, dim3, void**, size_t = 0, cudaStream_t = nullptr);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaThreadSynchronize();
cudaError_t cudaFree(void*);
cudaError_t cudaMemcpy(void*, const void*, size_t, cudaMemcpyKind);
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind, cudaStream_t = 0);
cudaError_t cudaMemset(void*, int, size_t);

template <class T>
cudaError_t cudaMemcpyToSymbol(const T&, const void*, size_t, size_t = 0, cudaMemcpyKind = cudaMemcpyDefault);
template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T&, const void*, size_t, size_t = 0,
                                    cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = 0);
template <class T>
cudaError_t cudaMalloc(T**, size_t);
template <class T>
cudaError_t cudaMallocAsync(T**, size_t, cudaStream_t);
typedef struct CUmemPoolHandle_st* cudaMemPool_t;
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold = 4 };
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t*, int);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*);
template <class T>
cudaError_t cudaMallocHost(T**, size_t, unsigned = 0);
template <class T>
cudaError_t cudaHostAlloc(T**, size_t, unsigned);
template <class T>
cudaError_t cudaMallocManaged(T**, size_t, unsigned = 1);

// clang-format off
#define KERNHONE_ANY(name) template <class... Arguments> cudaError_t name(Arguments...);
KERNHONE_ANY(cudaDeviceGetAttribute) KERNHONE_ANY(cudaDeviceReset) KERNHONE_ANY(cudaDeviceSetCacheConfig)
KERNHONE_ANY(cudaDeviceSetLimit) KERNHONE_ANY(cudaDriverGetVersion) KERNHONE_ANY(cudaRuntimeGetVersion)
KERNHONE_ANY(cudaEventCreate) KERNHONE_ANY(cudaEventCreateWithFlags) KERNHONE_ANY(cudaEventDestroy)
KERNHONE_ANY(cudaEventElapsedTime) KERNHONE_ANY(cudaEventQuery) KERNHONE_ANY(cudaEventRecord)
KERNHONE_ANY(cudaEventSynchronize) KERNHONE_ANY(cudaFreeAsync) KERNHONE_ANY(cudaFreeHost)
KERNHONE_ANY(cudaFuncGetAttributes) KERNHONE_ANY(cudaFuncSetAttribute) KERNHONE_ANY(cudaFuncSetCacheConfig)
KERNHONE_ANY(cudaGetDevice) KERNHONE_ANY(cudaGetDeviceCount) KERNHONE_ANY(cudaGetDeviceProperties)
KERNHONE_ANY(cudaGetSymbolAddress) KERNHONE_ANY(cudaGraphDestroy) KERNHONE_ANY(cudaGraphExecDestroy)
KERNHONE_ANY(cudaGraphInstantiate) KERNHONE_ANY(cudaGraphLaunch) KERNHONE_ANY(cudaHostGetDevicePointer)
KERNHONE_ANY(cudaHostRegister) KERNHONE_ANY(cudaHostUnregister) KERNHONE_ANY(cudaLaunchCooperativeKernel)
KERNHONE_ANY(cudaLaunchKernelEx) KERNHONE_ANY(cudaMallocPitch)
KERNHONE_ANY(cudaMemGetInfo) KERNHONE_ANY(cudaMemPrefetchAsync) KERNHONE_ANY(cudaMemcpy2D)
KERNHONE_ANY(cudaMemcpyFromSymbol) KERNHONE_ANY(cudaMemcpyFromSymbolAsync)
KERNHONE_ANY(cudaMemsetAsync)
KERNHONE_ANY(cudaOccupancyMaxActiveBlocksPerMultiprocessor) KERNHONE_ANY(cudaOccupancyMaxPotentialBlockSize)
KERNHONE_ANY(cudaProfilerStart) KERNHONE_ANY(cudaProfilerStop) KERNHONE_ANY(cudaSetDevice)
KERNHONE_ANY(cudaSetDeviceFlags) KERNHONE_ANY(cudaStreamBeginCapture) KERNHONE_ANY(cudaStreamCreate)
KERNHONE_ANY(cudaStreamCreateWithFlags) KERNHONE_ANY(cudaStreamCreateWithPriority) KERNHONE_ANY(cudaStreamDestroy)
KERNHONE_ANY(cudaStreamEndCapture) KERNHONE_ANY(cudaStreamQuery) KERNHONE_ANY(cudaStreamSynchronize)
KERNHONE_ANY(cudaStreamWaitEvent) KERNHONE_ANY(cudaThreadExit)
    // clang-format on
