#include <fmt/core.h>

#include "cli/commands.hpp"
#include "kernel/toolkit.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

bool show(std::string_view what, bool present, std::string_view detail) {
  fmt::print("{:<8} {:<20} {}\n", present ? "ok" : "missing", what, replace_all(detail, "\n ", ";"));
  return present;
}

bool show_path(std::string_view what, const std::optional<fs::path>& path, std::string_view remedy) {
  return show(what, path.has_value(), path ? path->string() : std::string(remedy));
}

bool show_device(const Backend& backend) {
  const std::string what = fmt::format("device {}", backend.name);
  if (const auto obstacle = backend.obstacle()) {
    return show(what, false, *obstacle);
  }
  try {
    Worker worker({.backend = std::string(backend.name)}, {});
    show(what, true, worker.device().name);
    if (backend.confine != nullptr) {
      show("its sandbox", worker.unprotected().empty(),
           worker.unprotected().empty() ? "no network, no files outside its folder"
                                        : join(worker.unprotected(), " "));
    }
    return true;
  } catch (const Error& error) {
    return show(what, false, error.what());
  }
}

void show_toolkit() {
  const std::optional<Toolkit> toolkit = find_toolkit();
  if (!show_path(
          "CUDA Toolkit", toolkit ? std::optional(toolkit->root) : std::nullopt,
          "patches will be marked as not built; install it from NVIDIA or conda-forge, and set CUDA_HOME")) {
    return;
  }
  show_path("NVRTC", find_library(*toolkit, "libnvrtc"),
            "tuning will use nvcc, which is slower; install the toolkit's NVRTC");
  show_path("CUPTI", find_library(*toolkit, "libcupti"),
            "applications cannot be recorded; install the toolkit's CUPTI");
  show_path("compute-sanitizer", find_program((toolkit->root / "bin/compute-sanitizer").string()),
            "winners will lack its checks; install the toolkit's sanitizer");
}

}  // namespace

int doctor_command() {
  bool has_device = false;
  for (const Backend& backend : backends()) {
    has_device = show_device(backend) || has_device;
  }
  show_toolkit();
  show_path("hipcc", find_hipcc(),
            "HIP patches for AMD will be marked as not built; install ROCm, or Debian's hipcc");
  const bool has_git = show_path("git", find_program("git"), "patches cannot be written; install git");
  show_path("make", find_program("make"), "an MEP cannot be built alone; install make");
  show("mount namespaces", mounts_allowed(),
       mounts_allowed()
           ? "a copy of the project is built at the project's own path"
           : "a project that holds its own absolute path is refused; ask for unprivileged user namespaces");
  fmt::print("\n{}\n", has_device && has_git ? "kernhone can run here."
                                             : "kernhone cannot run here until it has git and one device.");
  return has_device && has_git ? Exit::done : Exit::failed;
}

}  // namespace kernhone
