#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>

namespace kernhone {

// The cores that this process may use.
std::size_t core_count();

// Calls `work` for 0 .. count - 1 on up to `threads` threads, and rethrows the first exception.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  std::size_t threads = core_count());

// Sleeps until the time is up or a stop is requested. Returns false if one is.
bool sleep_unless(const std::stop_token& stop, std::chrono::duration<double> time);

}  // namespace kernhone
