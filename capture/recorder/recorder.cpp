#include "capture/recorder/recorder.hpp"

#include <unistd.h>

#include <thread>

namespace kernhone::recording {

Recorder::Recorder(std::filesystem::path folder, void (*flush)())
    : folder_(std::move(folder)), profile_(folder_ / (std::to_string(getpid()) + profile_ending)) {
  guard([&] {
    if (has_file(wishes_file)) {
      camera_.emplace(folder_);
    }
    if (has_file(cutoff_file)) {
      std::thread(&Recorder::await_cutoff, this, flush).detach();
    }
  });
}

void Recorder::write(std::span<const Timed> launches) {
  const std::scoped_lock lock(profile_mutex_);
  for (const auto& [order, start, end, symbol, blocks, block, way] : launches) {
    profile_ << order << ' ' << start << ' ' << end << ' ' << symbol << ' ' << blocks << ' ' << block[0]
             << 'x' << block[1] << 'x' << block[2] << ' ' << static_cast<char>(way) << '\n';
  }
  profile_.flush();
}

void Recorder::guard(const std::function<void()>& work) const {
  try {
    work();
  } catch (const std::exception& error) {
    std::ofstream(folder_ / trouble_file) << error.what();
  }
}

bool Recorder::has_file(const char* name) const { return access((folder_ / name).c_str(), F_OK) == 0; }

// An MPI rank may be in a process group of its own, out of kernhone's reach, so each process ends itself.
void Recorder::await_cutoff(void (*flush)()) {
  while (!has_file(due_file)) {
    std::this_thread::sleep_for(poll_interval);
  }
  if (!camera_) {
    flush();
  }
  {
    // The launches that were under way are lost, so later ones would follow a gap.
    const std::scoped_lock lock(profile_mutex_);
    profile_.close();
  }
  std::this_thread::sleep_for(time_to_finish);
  _exit(0);
}

Recorder* start_recorder(void (*flush)()) {
  const char* folder = std::getenv(folder_variable);
  return folder != nullptr ? new Recorder(folder, flush) : nullptr;
}

}  // namespace kernhone::recording
