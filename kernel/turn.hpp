#pragma once

#include "support/files.hpp"

namespace kernhone {

// kernhone's processes hold this lock while they use the GPU, so that none disturbs another's timing.
inline fs::path gpu_turn_file() {
  std::string gpus = environment_value("CUDA_VISIBLE_DEVICES").value_or("0");
  std::erase(gpus, '/');
  return cache_folder() / ("gpu-" + gpus.substr(0, gpus.find(',')) + ".lock");
}

}  // namespace kernhone
