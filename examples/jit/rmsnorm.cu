// RMSNorm in fp16, for CUDA and HIP: y = x / sqrt(mean(x * x) + epsilon) * weight, for each row. Sums are
// in fp32, and y may be x.
//
// THREADS threads share a row. Each keeps its first HELD pieces in registers, so a row that fits there is
// read once, as a copy would read it.

// clang-format off
#pragma kernhone entry rmsnorm(int rows, int columns, const __half x[rows][columns], \
    const __half weight[columns], __half y[rows][columns], float epsilon)

// The halves in a piece.
#pragma kernhone tune WIDTH = 1, 4, 8
#pragma kernhone tune THREADS = 256, 64, 128, 512, 1024
#pragma kernhone tune ROWS = 1, 2, 4, 8
#pragma kernhone tune HELD = 1, 2, 4, 8
// Which accesses ask the caches not to keep their data: 1 is the loads, and 2 the stores.
#pragma kernhone tune STREAMING = 0, 1, 2, 3

#pragma kernhone require THREADS * ROWS <= 1024 && (STREAMING == 0 || device.arch < 900)
#pragma kernhone when HELD == 1 || HELD / 2 * THREADS * WIDTH < columns
#pragma kernhone when WIDTH == 1 || (columns % WIDTH == 0 && aligned(x, 2 * WIDTH) && aligned(y, 2 * WIDTH) && \
                                     aligned(weight, 2 * WIDTH))
#pragma kernhone launch normalise<<<ceil_div(rows, ROWS), dim3(THREADS, ROWS)>>>(rows, columns, x, weight, y, epsilon)
// clang-format on

#if defined(__HIP_PLATFORM_AMD__) || defined(__AMDGCN__)
#ifndef __HIPCC_RTC__
#include <hip/hip_fp16.h>
#endif
constexpr int LANES = warpSize;
#define SWAP(value, distance) __shfl_xor(value, distance)
#define STREAM_IN(from) (*(from))
#define STREAM_OUT(to, value) (*(to) = (value))
#else
#include <cuda_fp16.h>
constexpr int LANES = 32;
#define SWAP(value, distance) __shfl_xor_sync(~0u, value, distance)
#define STREAM_IN __ldcs
#define STREAM_OUT __stcs
#endif

template <int HALVES>
struct Bits {
  using Type = unsigned short;
};
template <>
struct Bits<4> {
  using Type = uint2;
};
template <>
struct Bits<8> {
  using Type = uint4;
};
using Piece = Bits<WIDTH>::Type;

__device__ __forceinline__ float half_of(const Piece& piece, int index) {
  __half value;
  memcpy(&value, reinterpret_cast<const char*>(&piece) + 2 * index, sizeof value);
  return __half2float(value);
}

__device__ __forceinline__ float squares_of(const Piece& piece) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < WIDTH; ++i) {
    sum += half_of(piece, i) * half_of(piece, i);
  }
  return sum;
}

__device__ __forceinline__ void write(Piece* to, const Piece& piece, const Piece& weight, float scale) {
  __half halves[WIDTH];
#pragma unroll
  for (int i = 0; i < WIDTH; ++i) {
    halves[i] = __float2half(half_of(piece, i) * scale * half_of(weight, i));
  }
  Piece result;
  memcpy(&result, halves, sizeof result);
  if (STREAMING & 2) {
    STREAM_OUT(to, result);
  } else {
    *to = result;
  }
}

// Every thread of the block must call it.
__device__ __forceinline__ float sum_over_row(float value) {
  __shared__ float sums[ROWS][THREADS / LANES];
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    value += SWAP(value, distance);
  }
  if (threadIdx.x % LANES == 0) {
    sums[threadIdx.y][threadIdx.x / LANES] = value;
  }
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (const float part : sums[threadIdx.y]) {
    sum += part;
  }
  return sum;
}

constexpr int BLOCK = THREADS * ROWS;

__global__ void __launch_bounds__(BLOCK)
    normalise(int rows, int columns, const __half* x, const __half* weight, __half* y, float epsilon) {
  const size_t row = size_t(blockIdx.x) * ROWS + threadIdx.y;
  const int pieces = row < rows ? columns / WIDTH : 0;
  const Piece* from = reinterpret_cast<const Piece*>(x + row * columns);
  const Piece* weights = reinterpret_cast<const Piece*>(weight);
  Piece* to = reinterpret_cast<Piece*>(y + row * columns);

  Piece held[HELD] = {}, held_weights[HELD];
#pragma unroll
  for (int i = 0; i < HELD; ++i) {
    if (const int at = i * THREADS + threadIdx.x; at < pieces) {
      held[i] = STREAMING & 1 ? STREAM_IN(from + at) : from[at];
      held_weights[i] = weights[at];
    }
  }
  float squares = 0;
#pragma unroll
  for (const Piece& piece : held) {
    squares += squares_of(piece);
  }
  for (int at = HELD * THREADS + threadIdx.x; at < pieces; at += THREADS) {
    squares += squares_of(Piece(from[at]));
  }
  const float scale = rsqrtf(sum_over_row(squares) / columns + epsilon);
#pragma unroll
  for (int i = 0; i < HELD; ++i) {
    if (const int at = i * THREADS + threadIdx.x; at < pieces) {
      write(to + at, held[i], held_weights[i], scale);
    }
  }
  for (int at = HELD * THREADS + threadIdx.x; at < pieces; at += THREADS) {
    write(to + at, Piece(from[at]), Piece(weights[at]), scale);
  }
}
