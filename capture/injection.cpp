#include "capture/injection.hpp"

#include <fmt/core.h>

#include "capture/messages.hpp"
#include "kernel/toolkit.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr const char* build_log = "build.log";

// Our own files may lie inside the project, where its copy hides them, or have a space in their path, which
// LD_PRELOAD cannot hold.
std::string deliver(const char* library, const Mailbox& mailbox) {
  if (!fs::exists(resource_folder() / library)) {
    throw Error(fmt::format("{}: it is missing\n  build or install kernhone again",
                            (resource_folder() / library).string()));
  }
  fs::copy_file(resource_folder() / library, mailbox.here / library, fs::copy_options::skip_existing);
  return (mailbox.there / library).string();
}

Environment::value_type preload(const char* library, const Mailbox& mailbox) {
  const std::optional<std::string> others = environment_value("LD_PRELOAD");
  return {"LD_PRELOAD", deliver(library, mailbox) + (others ? ":" + *others : "")};
}

}  // namespace

Environment watch_build(const Mailbox& mailbox) {
  return {preload("libkernhone_watcher.so", mailbox),
          {"KERNHONE_BUILD_LOG", (mailbox.there / build_log).string()},
          // On a hit, the compiler would not run.
          {"CCACHE_DISABLE", "1"}};
}

Environment record_application(const Mailbox& mailbox, Language platform) {
  if (platform != Language::cuda) {
    return {
        preload(platform == Language::hip ? "libkernhone_hip_recorder.so" : "libkernhone_opencl_recorder.so",
                mailbox),
        {recording::folder_variable, mailbox.there.string()}};
  }
  const std::optional<Toolkit> toolkit = find_toolkit();
  const std::optional<fs::path> cupti = toolkit ? find_library(*toolkit, "libcupti") : std::nullopt;
  if (!cupti) {
    throw Error(
        "the CUDA Toolkit's libcupti was not found, so the application cannot be recorded\n"
        "  install CUPTI, or leave out `-- APP` to work on synthesised inputs");
  }
  return {{"CUDA_INJECTION64_PATH", deliver("libkernhone_recorder.so", mailbox)},
          {recording::folder_variable, mailbox.there.string()},
          {recording::cupti_variable, cupti->string()}};
}

std::vector<Invocation> read_invocations(const Mailbox& mailbox) {
  const fs::path log = mailbox.here / build_log;
  const std::vector<std::string> parts = split(fs::exists(log) ? read_file(log) : "", '\0');
  std::vector<Invocation> invocations;
  for (auto part = parts.begin(); parts.end() - part > 2;) {
    const std::ptrdiff_t count = std::min<std::ptrdiff_t>(std::stol(*part), parts.end() - part - 2);
    invocations.push_back({part[1], {part + 2, part + 2 + count}});
    part += 2 + count;
  }
  return invocations;
}

}  // namespace kernhone
