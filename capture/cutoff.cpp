#include "capture/cutoff.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>

#include "capture/messages.hpp"
#include "support/parallel.hpp"

namespace kernhone {
namespace {

using Clock = std::chrono::steady_clock;

bool is_recording(const fs::path& folder) {
  std::error_code fault;
  const auto ending = [](const fs::directory_entry& file) { return file.path().extension(); };
  return std::ranges::count(fs::directory_iterator(folder, fault), recording::profile_ending, ending) > 0;
}

}  // namespace

Cutoff::Cutoff(const fs::path& folder, std::function<bool(double)> is_due) {
  write_file(folder / recording::cutoff_file, "");
  watcher_ = std::jthread([this, folder, is_due = std::move(is_due)](const std::stop_token& ended) {
    while (!is_recording(folder) && sleep_unless(ended, recording::poll_interval)) {}
    const Clock::time_point began = Clock::now();
    while (sleep_unless(ended, recording::poll_interval)) {
      if (is_due(std::chrono::duration<double>(Clock::now() - began).count())) {
        has_happened_ = true;
        std::ofstream(folder / recording::due_file).close();
        sleep_unless(ended, 2 * recording::time_to_finish);
        stop_.request_stop();
        return;
      }
    }
  });
}

}  // namespace kernhone
