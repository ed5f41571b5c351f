#pragma once

#include <cstddef>
#include <functional>

namespace kernhone {

// The cores that this process may use.
std::size_t core_count();

// Calls `work` for 0 .. count - 1 on up to `threads` threads, and rethrows the first exception.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  std::size_t threads = core_count());

}  // namespace kernhone
