#pragma once

#include <fstream>
#include <functional>

#include "capture/recorder/camera.hpp"

namespace kernhone::recording {

// One launch in a profile. Its times are in nanoseconds.
struct Timed {
  std::uint64_t order = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string symbol;
  std::uint64_t blocks = 0;
  std::array<std::uint32_t, 3> block{};
  Way way = Way::plain;
};

// What every recorder does in its process. A runtime calls back until the process has gone, so this is never
// destroyed.
class Recorder {
 public:
  // `flush` writes the launches that have ended and are not written yet. It is called as the process ends.
  Recorder(std::filesystem::path folder, void (*flush)());

  const std::filesystem::path& folder() const { return folder_; }
  // Null while it profiles.
  Camera* camera() { return camera_ ? &*camera_ : nullptr; }
  void write(std::span<const Timed> launches);

  // The application must never see an exception, so each becomes a message for kernhone.
  void guard(const std::function<void()>& work) const;

 private:
  bool has_file(const char* name) const;
  [[noreturn]] void await_cutoff(void (*flush)());

  std::filesystem::path folder_;
  std::optional<Camera> camera_;
  std::mutex profile_mutex_;
  std::ofstream profile_;
};

// Null if kernhone did not ask for a recording.
Recorder* start_recorder(void (*flush)());

}  // namespace kernhone::recording
