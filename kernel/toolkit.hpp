#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace kernhone {

struct Toolkit {
  fs::path root;
  fs::path nvcc;
  // The runtime's headers, then CCCL's where they stand apart.
  std::vector<fs::path> include_folders;
  std::vector<fs::path> library_folders;
};

// The CUDA Toolkit of `compiler` if that is an nvcc, else the one in CUDA_HOME, on PATH or in
// /usr/local/cuda. KERNHONE_CUDA_HOME overrides them all, and "none" there means that there is no toolkit.
std::optional<Toolkit> find_toolkit(std::string_view compiler = "");

// AMD's compiler: on PATH, in ROCM_PATH or in /opt/rocm.
std::optional<fs::path> find_hipcc();

// Its hip/hip_runtime.h makes CUDA of HIP: for the extractor, the emulator and NVIDIA's compilers.
inline fs::path hip_mapping_folder() { return resource_folder() / "hip"; }

// One of the toolkit's shared libraries, in any version: "libnvrtc".
std::optional<fs::path> find_library(const Toolkit& toolkit, const std::string& name);

}  // namespace kernhone
