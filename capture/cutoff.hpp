#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <thread>

#include "support/files.hpp"

namespace kernhone {

// While it lives, it may end the application whose recorder uses this folder. The seconds count from when
// the first recorder starts, as an application may take long to read its input.
class Cutoff {
 public:
  Cutoff(const fs::path& folder, std::function<bool(double seconds)> is_due);

  // For the application's Command. The recorders have had time to write what they hold when it is requested.
  std::stop_token stop() const { return stop_.get_token(); }
  // If so, how the application ended says nothing about it.
  bool has_happened() const { return has_happened_; }

 private:
  std::stop_source stop_;
  std::atomic<bool> has_happened_ = false;
  std::jthread watcher_;
};

}  // namespace kernhone
