#include "kernel/toolkit.hpp"

namespace kernhone {
namespace {

std::vector<fs::path> existing(const std::vector<fs::path>& bases, std::initializer_list<const char*> names) {
  std::vector<fs::path> folders;
  for (const fs::path& base : bases) {
    for (const char* name : names) {
      if (fs::is_directory(base / name)) {
        folders.push_back(base / name);
      }
    }
  }
  return folders;
}

std::optional<Toolkit> toolkit_of(const fs::path& compiler) {
  const auto nvcc = find_program(compiler.string());
  if (!nvcc || nvcc->filename() != "nvcc") {
    return std::nullopt;
  }
  const fs::path root = fs::canonical(*nvcc).parent_path().parent_path();
  const std::vector<fs::path> bases = {root / "targets/x86_64-linux", root / "targets/sbsa-linux", root};
  for (const fs::path& base : bases) {
    if (fs::exists(base / "include/cuda_runtime.h")) {
      return Toolkit{.root = root,
                     .nvcc = fs::absolute(*nvcc),
                     .include_folders = existing({base}, {"include", "include/cccl"}),
                     .library_folders = existing(bases, {"lib64", "lib", "extras/CUPTI/lib64"})};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Toolkit> find_toolkit(std::string_view compiler) {
  if (const auto chosen = environment_value("KERNHONE_CUDA_HOME")) {
    return toolkit_of(fs::path(*chosen) / "bin/nvcc");
  }
  const fs::path home = environment_value("CUDA_HOME").value_or("/usr/local/cuda");
  const fs::path first = environment_value("CUDA_HOME") ? home / "bin/nvcc" : "nvcc";
  for (const fs::path& candidate : {fs::path(compiler), first, fs::path("nvcc"), home / "bin/nvcc"}) {
    if (auto toolkit = toolkit_of(candidate)) {
      return toolkit;
    }
  }
  return std::nullopt;
}

std::optional<fs::path> find_hipcc() {
  const std::optional<fs::path> found = find_program("hipcc");
  return found ? found : find_program(environment_value("ROCM_PATH").value_or("/opt/rocm") + "/bin/hipcc");
}

std::optional<fs::path> find_library(const Toolkit& toolkit, const std::string& name) {
  for (const fs::path& folder : toolkit.library_folders) {
    for (const auto& file : fs::directory_iterator(folder)) {
      if (file.path().filename().string().starts_with(name + ".so")) {
        return file.path();
      }
    }
  }
  return std::nullopt;
}

}  // namespace kernhone
