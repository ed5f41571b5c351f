#pragma once

// Both the emulator and the kernels that it compiles include this, so it includes nothing.
// What a thread asks of the other threads of its block or warp.
enum class KernhoneOperation {
  fence,
  barrier,
  barrier_count,
  barrier_and,
  barrier_or,
  warp_barrier,
  active_mask,
  ballot,
  match,
  shuffle,
  shuffle_up,
  shuffle_down,
  shuffle_xor,
  reduce_add,
  reduce_min,
  reduce_max,
  reduce_and,
  reduce_or,
  reduce_xor,
};
