#pragma once

#include <map>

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
