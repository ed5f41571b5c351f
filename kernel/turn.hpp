#pragma once

#include <map>
#include <optional>

#include "support/files.hpp"
#include "support/text.hpp"

namespace kernhone {

// kernhone's processes hold this lock while they use the GPU, so that none disturbs another's timing.
inline fs::path gpu_turn_file() {
  std::string gpus = environment_value("CUDA_VISIBLE_DEVICES")
                         .value_or(environment_value("HIP_VISIBLE_DEVICES").value_or("0"));
  std::erase(gpus, '/');
  return cache_folder() / ("gpu-" + gpus.substr(0, gpus.find(',')) + ".lock");
}

// That lock, alone for what is timed, or shared for what is not.
class GpuTurn {
 public:
  enum class Kind { alone, shared };

  explicit GpuTurn(Kind kind = Kind::alone) {
    const fs::path file = gpu_turn_file();
    // Whoever waits holds up those behind, or a stream of sharers would never let it in.
    const FileLock queue(fs::path(file).replace_extension("queue"));
    lock_.emplace(file, kind == Kind::alone ? FileLock::Mode::wait : FileLock::Mode::share);
  }

 private:
  std::optional<FileLock> lock_;
};

// The environment in which a child's first GPU is this process's GPU of that number. HIP takes CUDA's
// variable where its own is not set.
inline std::map<std::string, std::string> only_gpu(std::string_view backend, std::size_t number) {
  const char* variable = backend == "hip" && environment_value("HIP_VISIBLE_DEVICES")
                             ? "HIP_VISIBLE_DEVICES"
                             : "CUDA_VISIBLE_DEVICES";
  const std::optional<std::string> visible = environment_value(variable);
  return {{variable, visible ? split(*visible, ',').at(number) : std::to_string(number)}};
}

}  // namespace kernhone
