#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups {

template <class T>
struct plus {};
template <class T>
struct less {};
template <class T>
struct greater {};

template <class T, class Operation>
__device__ T reduce(const thread_group&, T, Operation);

}  // namespace cooperative_groups
