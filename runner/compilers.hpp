#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "runner/protocol.hpp"

namespace kernhone {

// Compiles in the background, in processes that it starts on demand and keeps: loading NVRTC takes as long as
// compiling two small kernels. Threads alone would wait for each other inside NVRTC.
class Compilers {
 public:
  // They begin in the order given. A compiler that crashes or hangs gives a Binary that says so.
  std::future<Binary> start(Compilation compilation);

 private:
  struct Task {
    Compilation compilation;
    std::promise<Binary> binary;
  };

  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::deque<Task> tasks_;
  std::size_t unfinished_ = 0;
  // Last, so that they end first. Each owns its process, as a child dies with the thread that started it.
  std::vector<std::jthread> threads_;
};

}  // namespace kernhone
