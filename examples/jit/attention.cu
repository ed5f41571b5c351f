// Causal flash attention in fp16, for CUDA and HIP: head size 128, 32 query heads, 8 key-value heads.
//
// A block takes ROWS queries of one head, 16 to a warp, and goes through their keys KEYS at a time, with a
// running softmax. The scores never leave the registers. There are two ways to do the products:
//
//   HOPPER = 0   each warp by itself, on NVIDIA's tensor cores or AMD's matrix cores
//   HOPPER = 1   four warps together with wgmma, while another feeds them through the copy engine

// clang-format off
#pragma kernhone entry attention(int batch, int length, \
    const __half q[batch][32][length][128], const __half k[batch][8][length][128], \
    const __half v[batch][8][length][128], __half out[batch][32][length][128])

// Configurations round their weights differently, which shows in rows with few keys.
#pragma kernhone tolerance 2e-2

#pragma kernhone tune HOPPER = 0, 1
#pragma kernhone tune WARPS = 4, 2, 8, 12
#pragma kernhone tune KEYS = 32, 64, 128
// A block takes a long tile and a short one, so that all blocks have as much to do.
#pragma kernhone tune PAIRED = 0, 1
// Blocks stay and take further tiles, whose loads can then overlap the end of the last.
#pragma kernhone tune PERSISTENT = 0, 1
// The running maximum may lag, which spares most rescaling of the output.
#pragma kernhone tune LAZY = 0, 1
// From here on, only for HOPPER. How many tiles of keys and values, and of queries, are in flight.
#pragma kernhone tune STAGES = 2, 3, 4
#pragma kernhone tune QUERY_STAGES = 1, 2
// 1: a softmax overlaps the previous product. 2: also, the groups of four warps take turns at the tensor cores.
#pragma kernhone tune OVERLAP = 0, 1, 2

#pragma kernhone require device.warp == 64 || (device.arch >= 80 && device.arch < 900)
#pragma kernhone require HOPPER ? device.arch == 90 && WARPS % 4 == 0 && KEYS >= 64 && WARPS * KEYS <= 1024 \
                                : WARPS <= 8 && STAGES == 2 && QUERY_STAGES == 1 && !OVERLAP && !PERSISTENT
#pragma kernhone require (OVERLAP < 2 || WARPS > 4) && (QUERY_STAGES == 1 || PERSISTENT || PAIRED)
#pragma kernhone require (HOPPER ? (QUERY_STAGES * 16 * WARPS + 2 * STAGES * KEYS) * 256 + 1280 : KEYS * 544) <= device.shared
#pragma kernhone when aligned(q, 16) && aligned(k, 16) && aligned(v, 16) && aligned(out, 16)

#pragma kernhone tensormap q_map = q[batch * 32][length][128] in [1][16 * WARPS][64]
#pragma kernhone tensormap k_map = k[batch * 8][length][128] in [1][KEYS][64]
#pragma kernhone tensormap v_map = v[batch * 8][length][128] in [1][KEYS][64]
#pragma kernhone launch attend<<< \
    min(batch * 32 * ceil_div(length, (PAIRED ? 32 : 16) * WARPS), PERSISTENT ? device.sms * (WARPS == 4 ? 2 : 1) : 1 << 30), \
    device.warp * WARPS + 128 * HOPPER, \
    HOPPER ? (QUERY_STAGES * 16 * WARPS + 2 * STAGES * KEYS) * 256 + 1280 : KEYS * 544>>>( \
    batch, length, q, k, v, out, q_map, k_map, v_map)
// clang-format on

#if defined(__HIP_PLATFORM_AMD__) || defined(__AMDGCN__)
#define ON_AMD 1
#define GRID_CONSTANT
#ifndef __HIPCC_RTC__
#include <hip/hip_fp16.h>
#endif
#else
#define ON_AMD 0
#define GRID_CONSTANT __grid_constant__
#include <cuda_fp16.h>
#endif

#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

constexpr int HEAD = 128;
constexpr int HEADS = 32;
constexpr int GROUP = 4;
constexpr int ROWS = 16 * WARPS;
// 1 / sqrt(HEAD), for exp2 in place of exp.
constexpr float SCALE = 1.4426950408889634f * 0.08838834764831845f;

struct alignas(64) TensorMap {
  unsigned char bytes[128];
};

extern __shared__ uint4 shared_memory[];

// ---- Fragments. A warp holds a 16 x 16 matrix as HELD values in each lane, or half as many pairs of halves.
// Both factors of a product and its result lie alike, so one product's result can feed the next.

constexpr int LANES = ON_AMD ? 64 : 32;
constexpr int HELD = 256 / LANES;
constexpr int PAIRS = HELD / 2;
// How many rows a lane has values of.
constexpr int OWN_ROWS = HELD / 4;

INLINE int lane() { return threadIdx.x % LANES; }
INLINE int own_row(int value) { return value / 2 % OWN_ROWS; }
INLINE int row_of(int value) { return ON_AMD ? lane() % 16 : lane() / 4 + own_row(value) * 8; }
INLINE int column_of(int value) {
  return ON_AMD ? lane() / 16 * 4 + value : lane() % 4 * 2 + value % 2 + value / 4 * 8;
}

INLINE unsigned pack(float low, float high) {
  const __half2 pair = __floats2half2_rn(low, high);
  unsigned bits;
  memcpy(&bits, &pair, sizeof bits);
  return bits;
}

#if ON_AMD

INLINE float across_row(float value, int step) { return __shfl_xor(value, 16 * step); }
INLINE bool any_lane(bool holds) { return __any(holds); }
INLINE float power_of_two(float exponent) { return exp2f(exponent); }

// c += a * transpose(b)
INLINE void multiply(float* c, const unsigned* a, const unsigned* b) {
#if (defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__)) && \
    __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
  typedef _Float16 Halves __attribute__((ext_vector_type(4)));
  typedef float Floats __attribute__((ext_vector_type(4)));
  Halves left, right;
  __builtin_memcpy(&left, a, sizeof left);
  __builtin_memcpy(&right, b, sizeof right);
  // The instruction's result runs down a column in each lane, so it is asked for the transpose.
  const Floats sum =
      __builtin_amdgcn_mfma_f32_16x16x16f16(right, left, Floats{c[0], c[1], c[2], c[3]}, 0, 0, 0);
  UNROLLED for (int i = 0; i < HELD; ++i) { c[i] = sum[i]; }
#else
  const auto fetch = [](unsigned bits, int from) {
    bits = __shfl(bits, from);
    __half2 pair;
    __builtin_memcpy(&pair, &bits, sizeof bits);
    return __half22float2(pair);
  };
  for (int quarter = 0; quarter < LANES; quarter += 16) {
    UNROLLED for (int pair = 0; pair < PAIRS; ++pair) {
      const float2 left = fetch(a[pair], quarter + row_of(0));
      UNROLLED for (int i = 0; i < HELD; ++i) {
        const float2 right = fetch(b[pair], quarter + column_of(i));
        c[i] += left.x * right.x + left.y * right.y;
      }
    }
  }
#endif
}

INLINE void load_transposed(unsigned* pairs, const __half* corner, int pitch) {
  const auto* bits = reinterpret_cast<const unsigned short*>(corner) + row_of(0);
  UNROLLED for (int i = 0; i < PAIRS; ++i) {
    pairs[i] = bits[column_of(2 * i) * pitch] | unsigned{bits[column_of(2 * i + 1) * pitch]} << 16;
  }
}

// Four halves of one row that lie side by side, and the column of the first.
INLINE uint2 side_by_side(const unsigned* pairs, int, int& column) {
  column = column_of(0);
  return make_uint2(pairs[0], pairs[1]);
}

#else

INLINE float across_row(float value, int step) { return __shfl_xor_sync(~0u, value, step); }
INLINE bool any_lane(bool holds) { return __any_sync(~0u, holds); }
INLINE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

INLINE float power_of_two(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

INLINE void multiply(float* c, const unsigned* a, const unsigned* b) {
  UNROLLED for (int side = 0; side < 2; ++side, c += 4) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[side]), "r"(b[side + 2]));
  }
}

INLINE void load_transposed(unsigned* pairs, const __half* corner, int pitch) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
               : "r"(shared_address(corner + (lane() / 16 * 8 + lane() % 8) * pitch + lane() / 8 % 2 * 8))
               : "memory");
}

// Neighbouring lanes swap a pair, so that four lanes write a whole sector.
INLINE uint2 side_by_side(const unsigned* pairs, int row, int& column) {
  const bool is_odd = lane() % 2 == 1;
  const unsigned other = __shfl_xor_sync(~0u, is_odd ? pairs[row] : pairs[row + 2], 1);
  column = column_of(0) + (is_odd ? 6 : 0);
  return is_odd ? make_uint2(other, pairs[row + 2]) : make_uint2(pairs[row], other);
}

#endif

// ---- The running softmax of a warp's 16 queries.

constexpr int SCORES = KEYS / 16 * HELD;
constexpr int OUTPUTS = HEAD / 16 * HELD;

struct Softmax {
  float output[OUTPUTS];
  // What the exponents are measured from, the lane's part of their sum, and the factor that the output owes.
  float peak[OWN_ROWS], sum[OWN_ROWS], factor[OWN_ROWS];
  bool has_risen;
  int first_row;

  INLINE explicit Softmax(int first_row) : first_row(first_row) {
    UNROLLED for (int i = 0; i < OUTPUTS; ++i) { output[i] = 0; }
    UNROLLED for (int row = 0; row < OWN_ROWS; ++row) {
      peak[row] = minus_infinity();
      sum[row] = 0;
    }
  }

  static INLINE float minus_infinity() { return __uint_as_float(0xff800000); }

  // Turns scores into weights. Every query sees key 0, so after the first step each peak is finite.
  INLINE void weigh(float (&scores)[SCORES], int first_key) {
    if (first_key + KEYS - 1 > first_row) {
      UNROLLED for (int i = 0; i < SCORES; ++i) {
        const bool is_later = i / HELD * 16 + column_of(i % HELD) - row_of(i % HELD) > first_row - first_key;
        scores[i] = is_later ? minus_infinity() : scores[i];
      }
    }
    float top[OWN_ROWS][2];
    UNROLLED for (int row = 0; row < OWN_ROWS; ++row) { top[row][0] = top[row][1] = peak[row]; }
    UNROLLED for (int i = 0; i < SCORES; ++i) {
      top[own_row(i)][i % 2] = fmaxf(top[own_row(i)][i % 2], scores[i]);
    }
    bool is_far = false;
    UNROLLED for (int row = 0; row < OWN_ROWS; ++row) {
      top[row][0] = fmaxf(top[row][0], top[row][1]);
      // A weight of up to 256 is as exact in a half as one of up to 1.
      is_far |= top[row][0] > peak[row] + 8 / SCALE;
    }
    has_risen = !LAZY || any_lane(is_far);
    if (has_risen) {
      UNROLLED for (int row = 0; row < OWN_ROWS; ++row) {
        float highest = fmaxf(top[row][0], across_row(top[row][0], 1));
        highest = fmaxf(highest, across_row(highest, 2));
        factor[row] = power_of_two((peak[row] - highest) * SCALE);
        peak[row] = highest;
        sum[row] *= factor[row];
      }
    }
    UNROLLED for (int i = 0; i < SCORES; ++i) {
      scores[i] = power_of_two(fmaf(scores[i], SCALE, -peak[own_row(i)] * SCALE));
      sum[own_row(i)] += scores[i];
    }
  }

  // Before the new weights' product is added.
  INLINE void rescale() {
    if (has_risen) {
      UNROLLED for (int i = 0; i < OUTPUTS; ++i) { output[i] *= factor[own_row(i)]; }
    }
  }

  INLINE void store(__half* head, int length) {
    UNROLLED for (int row = 0; row < OWN_ROWS; ++row) {
      sum[row] += across_row(sum[row], 1);
      factor[row] = __fdividef(1, sum[row] + across_row(sum[row], 2));
    }
    UNROLLED for (int part = 0; part < HEAD / 16; ++part) {
      unsigned pairs[PAIRS];
      UNROLLED for (int i = 0; i < HELD; i += 2) {
        pairs[i / 2] = pack(output[part * HELD + i] * factor[own_row(i)],
                            output[part * HELD + i + 1] * factor[own_row(i)]);
      }
      UNROLLED for (int row = 0; row < OWN_ROWS; ++row) {
        int column;
        const uint2 halves = side_by_side(pairs, row, column);
        if (const size_t query = first_row + row_of(2 * row); query < length) {
          *reinterpret_cast<uint2*>(head + query * HEAD + part * 16 + column) = halves;
        }
      }
    }
  }
};

INLINE void pack_all(unsigned (&weights)[SCORES / 2], const float (&scores)[SCORES]) {
  UNROLLED for (int i = 0; i < SCORES / 2; ++i) { weights[i] = pack(scores[2 * i], scores[2 * i + 1]); }
}

// Calls `work(head, first_row, steps)` for each of this block's tiles. Heads are counted through the batch.
// Unpaired, the longest tiles go first. Paired, blocks that run together share their keys in the L2 cache.
template <class Work>
INLINE void for_each_tile(int batch, int length, Work work) {
  const int heads = batch * HEADS;
  const int tiles = (length + ROWS - 1) / ROWS;
  const int units = PAIRED ? (tiles + 1) / 2 : tiles;
  for (int unit = blockIdx.x; unit < heads * units; unit += gridDim.x) {
    const int head = PAIRED ? unit / units : unit % heads;
    const int from_end = PAIRED ? unit % units : unit / heads;
    for (int tile = tiles - 1 - from_end;; tile = from_end) {
      work(head, tile * ROWS, (min(tile * ROWS + ROWS, length) + KEYS - 1) / KEYS);
      if (!PAIRED || tile == from_end) {
        break;
      }
    }
  }
}

// ---- Each warp by itself.

// Rows in shared memory are padded, so that those of a fragment fall in different banks.
constexpr int PITCH = HEAD + 8;

INLINE void load(unsigned* pairs, const __half* corner, int pitch, int rows = 16) {
  UNROLLED for (int i = 0; i < PAIRS; ++i) {
    pairs[i] = row_of(2 * i) < rows
                   ? *reinterpret_cast<const unsigned*>(corner + row_of(2 * i) * pitch + column_of(2 * i))
                   : 0;
  }
}

INLINE void copy_keys(__half* to, const __half* from, int rows) {
  UNROLLED for (int done = 0; done < KEYS * HEAD; done += WARPS * LANES * 8) {
    const int at = done + threadIdx.x * 8;
    *reinterpret_cast<uint4*>(to + at / HEAD * PITCH + at % HEAD) =
        at / HEAD < rows ? *reinterpret_cast<const uint4*>(from + at) : make_uint4(0, 0, 0, 0);
  }
}

INLINE void attend_by_warps(int batch, int length, const __half* q, const __half* k, const __half* v,
                            __half* out) {
  __half* keys = reinterpret_cast<__half*>(shared_memory);
  __half* values = keys + KEYS * PITCH;
  const size_t head_size = size_t(length) * HEAD;
  for_each_tile(batch, length, [&](int head, int first_row, int steps) {
    Softmax softmax(first_row + threadIdx.x / LANES * 16);
    unsigned queries[HEAD / 16][PAIRS];
    UNROLLED for (int part = 0; part < HEAD / 16; ++part) {
      load(queries[part], q + head * head_size + size_t(softmax.first_row) * HEAD + part * 16, HEAD,
           length - softmax.first_row);
    }
    for (int first_key = 0; first_key < steps * KEYS; first_key += KEYS) {
      const size_t offset = head / GROUP * head_size + size_t(first_key) * HEAD;
      __syncthreads();
      copy_keys(keys, k + offset, length - first_key);
      copy_keys(values, v + offset, length - first_key);
      __syncthreads();
      if (first_key >= softmax.first_row + 16 || softmax.first_row >= length) {
        continue;
      }
      float scores[SCORES] = {};
      unsigned factor[PAIRS], weights[SCORES / 2];
      UNROLLED for (int part = 0; part < HEAD / 16; ++part) {
        UNROLLED for (int key = 0; key < KEYS / 16; ++key) {
          load(factor, keys + key * 16 * PITCH + part * 16, PITCH);
          multiply(scores + key * HELD, queries[part], factor);
        }
      }
      softmax.weigh(scores, first_key);
      softmax.rescale();
      pack_all(weights, scores);
      UNROLLED for (int key = 0; key < KEYS / 16; ++key) {
        UNROLLED for (int part = 0; part < HEAD / 16; ++part) {
          load_transposed(factor, values + key * 16 * PITCH + part * 16, PITCH);
          multiply(softmax.output + part * HELD, weights + key * PAIRS, factor);
        }
      }
    }
    softmax.store(out + head * head_size, length);
  });
}

// ---- Hopper.

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr int TEAMS = (WARPS + 3) / 4;

INLINE void wait_for(unsigned barrier, unsigned phase) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(barrier),
      "r"(phase)
      : "memory");
}

// Tiles on their way from the copy engine to the warps. A tile is two boxes of 64 columns, whose rows of 128
// bytes are swizzled. The feeding thread and each warp count for themselves.
template <int DEPTH, int HEIGHT>
struct Ring {
  static constexpr unsigned BOX_BYTES = HEIGHT * 128;
  static constexpr unsigned BYTES = DEPTH * 2 * BOX_BYTES;

  unsigned tiles, barriers;
  unsigned count = 0;

  INLINE unsigned tile() const { return tiles + count % DEPTH * 2 * BOX_BYTES; }
  INLINE unsigned full() const { return barriers + count % DEPTH * 16; }
  INLINE unsigned empty() const { return full() + 8; }
  INLINE unsigned phase() const { return count / DEPTH % 2; }

  INLINE void set_up() const {
    for (unsigned i = 0; i < 2 * DEPTH; ++i) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barriers + 8 * i),
                   "r"(i % 2 == 0 ? 1 : WARPS)
                   : "memory");
    }
  }

  // Rows past the end of the head arrive as zeros.
  INLINE void feed(const TensorMap& map, int head, int first_row) {
    wait_for(empty(), phase() ^ 1);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full()), "r"(2 * BOX_BYTES)
                 : "memory");
    UNROLLED for (int box = 0; box < 2; ++box) {
      asm volatile(
          "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, "
          "%4}], [%5];" ::"r"(tile() + box * BOX_BYTES),
          "l"(&map), "r"(box * 64), "r"(first_row), "r"(head), "r"(full())
          : "memory");
    }
    ++count;
  }

  INLINE unsigned take() const {
    wait_for(full(), phase());
    return tile();
  }

  INLINE void await_next() const { Ring{tiles, barriers, count + 1}.take(); }

  INLINE void give_back() {
    asm volatile(
        "{ .reg .pred first; setp.eq.u32 first, %1, 0; @first mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::
            "r"(empty()),
        "r"(lane())
        : "memory");
    ++count;
  }
};

// How wgmma finds a swizzled matrix: groups of eight rows are 1024 bytes apart, and boxes `box_bytes`.
INLINE unsigned long long descriptor(unsigned address, unsigned box_bytes) {
  return 1ull << 62 | 64ull << 32 | (box_bytes >> 4 << 16 | address >> 4);
}

// clang-format off
#define EIGHT(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                    "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define THIRTY_TWO(d, i) EIGHT(d, i), EIGHT(d, i + 8), EIGHT(d, i + 16), EIGHT(d, i + 24)
#define LOWER "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
              "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define UPPER "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
              "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"

INLINE void wgmma(float (&d)[32], unsigned long long a, unsigned long long b, int adds) {
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %34, 0;\n"
               "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" LOWER "}, %32, %33, adds, 1, 1, 0, 0; }"
               : THIRTY_TWO(d, 0) : "l"(a), "l"(b), "r"(adds));
}

INLINE void wgmma(float (&d)[64], unsigned long long a, unsigned long long b, int adds) {
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %66, 0;\n"
               "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" LOWER "," UPPER "}, %64, %65, adds, 1, 1, 0, 0; }"
               : THIRTY_TWO(d, 0), THIRTY_TWO(d, 32) : "l"(a), "l"(b), "r"(adds));
}

// The left factor is in registers, and the right one is read transposed.
INLINE void wgmma(float (&d)[64], const unsigned* a, unsigned long long b) {
  asm volatile("{ .reg .pred adds; setp.eq.b32 adds, 0, 0;\n"
               "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" LOWER "," UPPER "}, {%64,%65,%66,%67}, %68, adds, 1, 1, 1; }"
               : THIRTY_TWO(d, 0), THIRTY_TWO(d, 32) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
}
// clang-format on

// Keeps the compiler from moving uses of these registers past this point.
template <int COUNT>
INLINE void pin(float (&values)[COUNT]) {
  UNROLLED for (int i = 0; i < COUNT; ++i) { asm volatile("" : "+f"(values[i])::"memory"); }
}

// Until all but the last PENDING products have ended.
template <int PENDING, int COUNT>
INLINE void finish(float (&result)[COUNT]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
  pin(result);
}

template <int COUNT>
INLINE void start_scores(float (&scores)[COUNT], unsigned queries, unsigned keys) {
  const unsigned long long left = descriptor(queries, 16), right = descriptor(keys, 16);
  pin(scores);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  UNROLLED for (int part = 0; part < HEAD / 16; ++part) {
    // In units of 16 bytes.
    wgmma(scores, left + part / 4 * ROWS * 8 + part % 4 * 2, right + part / 4 * KEYS * 8 + part % 4 * 2,
          part);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void start_output(float (&output)[OUTPUTS], unsigned (&weights)[SCORES / 2], unsigned values) {
  const unsigned long long right = descriptor(values, KEYS * 128);
  pin(output);
  UNROLLED for (unsigned& pair : weights) { asm volatile("" : "+r"(pair)::"memory"); }
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  UNROLLED for (int key = 0; key < KEYS / 16; ++key) {
    wgmma(output, weights + key * PAIRS, right + key * 128);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void await_turn(int team) {
  if (OVERLAP == 2) {
    asm volatile("bar.sync %0, 256;" ::"r"(1 + team) : "memory");
  }
}

INLINE void pass_turn(int team) {
  if (OVERLAP == 2) {
    asm volatile("bar.arrive %0, 256;" ::"r"(1 + (team + 1) % TEAMS) : "memory");
  }
}

struct Rings {
  Ring<QUERY_STAGES, ROWS> queries;
  Ring<STAGES, KEYS> keys, values;
};

// A template, so that it is compiled only for the KEYS that wgmma is written for.
template <int COUNT>
INLINE void attend_to_tile(Rings& rings, Softmax& softmax, int team, int steps) {
  float scores[COUNT] = {};
  unsigned weights[COUNT / 2];
  const unsigned queries = rings.queries.take() + team * 64 * 128;
  start_scores(scores, queries, rings.keys.take());
  finish<0>(scores);
  rings.keys.give_back();
  softmax.weigh(scores, 0);
  pack_all(weights, scores);
  rings.values.take();
  for (int step = 1; step < steps; ++step) {
    if (!OVERLAP) {
      start_output(softmax.output, weights, rings.values.tile());
      finish<0>(softmax.output);
      rings.values.give_back();
    }
    const unsigned keys = rings.keys.take();
    await_turn(team);
    start_scores(scores, queries, keys);
    if (OVERLAP) {
      start_output(softmax.output, weights, rings.values.tile());
    }
    pass_turn(team);
    finish<OVERLAP ? 1 : 0>(scores);
    rings.keys.give_back();
    softmax.weigh(scores, step * KEYS);
    if (OVERLAP) {
      pin(scores);
      // Its loop also keeps ptxas from moving the next wait in front of the exponentials.
      rings.values.await_next();
      finish<0>(softmax.output);
      rings.values.give_back();
    } else {
      rings.values.take();
    }
    softmax.rescale();
    pack_all(weights, scores);
  }
  rings.queries.give_back();
  start_output(softmax.output, weights, rings.values.tile());
  finish<0>(softmax.output);
  rings.values.give_back();
}

template <int COUNT>
INLINE void attend_by_teams(int batch, int length, __half* out, const TensorMap& q, const TensorMap& k,
                            const TensorMap& v) {
  Rings rings;
  rings.queries.tiles = (shared_address(shared_memory) + 1023) / 1024 * 1024;
  rings.keys.tiles = rings.queries.tiles + rings.queries.BYTES;
  rings.values.tiles = rings.keys.tiles + rings.keys.BYTES;
  rings.queries.barriers = rings.values.tiles + rings.values.BYTES;
  rings.keys.barriers = rings.queries.barriers + 64;
  rings.values.barriers = rings.keys.barriers + 64;
  if (threadIdx.x == 0) {
    rings.queries.set_up();
    rings.keys.set_up();
    rings.values.set_up();
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  // The shuffle tells the compiler that a warp agrees on it.
  const int warp = __shfl_sync(~0u, threadIdx.x / LANES, 0) - 4;
  // The first four warps only feed the others, and hand them their registers.
  if (warp < 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(TEAMS == 2 ? 40 : 32));
    if (threadIdx.x == 0) {
      for_each_tile(batch, length, [&](int head, int first_row, int steps) {
        for (int step = 0; step < steps; ++step) {
          rings.keys.feed(k, head / GROUP, step * KEYS);
          if (step == 0) {
            rings.queries.feed(q, head, first_row);
          }
          rings.values.feed(v, head / GROUP, step * KEYS);
        }
      });
    }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(TEAMS == 1 ? 224 : TEAMS == 2 ? 232 : 160));
    if (warp / 4 == TEAMS - 1) {
      pass_turn(TEAMS - 1);
    }
    for_each_tile(batch, length, [&](int head, int first_row, int steps) {
      Softmax softmax(first_row + warp * 16);
      attend_to_tile<COUNT>(rings, softmax, warp / 4, steps);
      softmax.store(out + head * size_t(length) * HEAD, length);
    });
  }
}

#endif

constexpr int THREADS = WARPS * LANES + 128 * HOPPER;
// The registers that setmaxnreg shares out follow from this.
constexpr int BLOCKS_AT_ONCE = HOPPER && WARPS == 4 ? 2 : 1;

__global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    attend(int batch, int length, const __half* q, const __half* k, const __half* v, __half* out,
           const GRID_CONSTANT TensorMap q_map, const GRID_CONSTANT TensorMap k_map,
           const GRID_CONSTANT TensorMap v_map) {
  if constexpr (!HOPPER) {
    attend_by_warps(batch, length, q, k, v, out);
  } else {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    attend_by_teams<SCORES>(batch, length, out, q_map, k_map, v_map);
#endif
  }
}
