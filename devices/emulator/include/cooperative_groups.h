// Blocks, grids, and groups within a warp, with their reductions and scans.
#pragma once

// The emulator takes a call of an undefined __kernhone_needs_WHAT as "WHAT needs a GPU".
extern "C" __device__ void __kernhone_needs_a_barrier_across_the_grid();

#define KERNHONE_MEMBER __device__ KERNHONE_INLINE

namespace cooperative_groups {

struct thread_block {
  KERNHONE_DEVICE void sync() { __syncthreads(); }
  KERNHONE_DEVICE unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  KERNHONE_DEVICE unsigned num_threads() { return size(); }
  KERNHONE_DEVICE unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  KERNHONE_DEVICE dim3 thread_index() { return threadIdx; }
  KERNHONE_DEVICE dim3 group_index() { return blockIdx; }
  KERNHONE_DEVICE dim3 group_dim() { return blockDim; }
  KERNHONE_DEVICE dim3 dim_threads() { return blockDim; }
};

struct grid_group {
  KERNHONE_DEVICE void sync() { __kernhone_needs_a_barrier_across_the_grid(); }
  KERNHONE_DEVICE unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  KERNHONE_DEVICE unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  KERNHONE_DEVICE unsigned long long size() { return num_blocks() * thread_block::size(); }
  KERNHONE_DEVICE unsigned long long num_threads() { return size(); }
  KERNHONE_DEVICE unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
};

// `Group` gives its lanes as mask(), and the lane of each rank.
template <class Group>
struct __warp_group {
  KERNHONE_MEMBER const Group& self() const { return *static_cast<const Group*>(this); }
  KERNHONE_MEMBER unsigned num_threads() const { return self().size(); }
  KERNHONE_MEMBER void sync() const { __syncwarp(self().mask()); }
  KERNHONE_MEMBER int any(int holds) const { return __any_sync(self().mask(), holds); }
  KERNHONE_MEMBER int all(int holds) const { return __all_sync(self().mask(), holds); }

  template <class T>
  KERNHONE_MEMBER T shfl(T value, unsigned rank) const {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (int& word : words) {
      word = __shfl_sync(self().mask(), word, self().lane_of(rank % self().size()));
    }
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }
  template <class T>
  KERNHONE_MEMBER T shfl_up(T value, unsigned by) const {
    const unsigned rank = self().thread_rank();
    return shfl(value, rank >= by ? rank - by : rank);
  }
  template <class T>
  KERNHONE_MEMBER T shfl_down(T value, unsigned by) const {
    const unsigned rank = self().thread_rank();
    return shfl(value, rank + by < self().size() ? rank + by : rank);
  }
};

template <unsigned Size, class Parent = void>
struct thread_block_tile : __warp_group<thread_block_tile<Size, Parent>> {
  static_assert(Size <= 32, "a tile of more than one warp needs a GPU");

  KERNHONE_DEVICE constexpr unsigned size() { return Size; }
  KERNHONE_DEVICE unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  KERNHONE_DEVICE unsigned lane_of(unsigned rank) {
    return thread_block::thread_rank() % 32 / Size * Size + rank;
  }
  KERNHONE_DEVICE unsigned mask() { return ~0u >> (32 - Size) << lane_of(0); }
  KERNHONE_DEVICE unsigned ballot(int holds) { return __ballot_sync(mask(), holds) >> lane_of(0); }
  KERNHONE_MEMBER unsigned meta_group_rank() const { return parent_rank / Size; }
  KERNHONE_MEMBER unsigned meta_group_size() const { return (parent_size + Size - 1) / Size; }
  template <class T>
  KERNHONE_MEMBER T shfl_xor(T value, unsigned bits) const {
    return this->shfl(value, thread_rank() ^ bits);
  }

  unsigned parent_rank;
  unsigned parent_size;
};

struct coalesced_group : __warp_group<coalesced_group> {
  KERNHONE_MEMBER unsigned mask() const { return lanes; }
  KERNHONE_MEMBER unsigned size() const { return __popc(lanes); }
  KERNHONE_MEMBER unsigned thread_rank() const {
    return __popc(lanes & ((1u << thread_block::thread_rank() % 32) - 1));
  }
  KERNHONE_MEMBER unsigned lane_of(unsigned rank) const {
    unsigned rest = lanes;
    for (; rank > 0; --rank) {
      rest &= rest - 1;
    }
    return __ffs(rest) - 1;
  }

  unsigned lanes;
};

KERNHONE_DEVICE thread_block this_thread_block() { return {}; }
KERNHONE_DEVICE grid_group this_grid() { return {}; }
KERNHONE_DEVICE coalesced_group coalesced_threads() { return {{}, __activemask()}; }

template <unsigned Size, class Parent>
KERNHONE_DEVICE thread_block_tile<Size> tiled_partition(const Parent& parent) {
  return {{}, parent.thread_rank(), parent.size()};
}

template <class Group>
KERNHONE_DEVICE void sync(const Group& group) {
  group.sync();
}

#define KERNHONE_COMBINER(name, result)                             \
  template <class T>                                                \
  struct name {                                                     \
    KERNHONE_MEMBER T operator()(T a, T b) const { return result; } \
  };
KERNHONE_COMBINER(plus, a + b)
KERNHONE_COMBINER(less, b < a ? b : a)
KERNHONE_COMBINER(greater, a < b ? b : a)
KERNHONE_COMBINER(bit_and, a& b)
KERNHONE_COMBINER(bit_or, a | b)
KERNHONE_COMBINER(bit_xor, a ^ b)

template <class Group, class T, class Combine = plus<T>>
KERNHONE_DEVICE T inclusive_scan(const Group& group, T value, Combine combine = {}) {
  for (unsigned by = 1; by < group.size(); by *= 2) {
    const T before = group.shfl_up(value, by);
    value = group.thread_rank() >= by ? combine(before, value) : value;
  }
  return value;
}

template <class Group, class T, class Combine = plus<T>>
KERNHONE_DEVICE T exclusive_scan(const Group& group, T value, Combine combine = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() > 0 ? before : T{};
}

template <class Group, class T, class Combine>
KERNHONE_DEVICE T reduce(const Group& group, T value, Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
