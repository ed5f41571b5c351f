#pragma once

#include <chrono>
#include <limits>

namespace kernhone {

inline constexpr double never = std::numeric_limits<double>::max();

// Since 1970, so that it means the same on each machine of a cluster.
inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace kernhone
