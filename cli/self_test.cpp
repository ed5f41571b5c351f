#include <fmt/format.h>

#include "cli/commands.hpp"
#include "kernel/toolkit.hpp"
#include "mep/folder.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {

EmbeddedFiles example_files();

namespace {

// A variant that does nothing.
std::string idle_variant(const Kernel& kernel) {
  const std::string_view definition = definition_of(kernel);
  return std::string(definition.substr(0, definition.find('{'))) + "{}\n";
}

std::string build_for(const std::string& device) {
  if (device == "cuda") {
    const std::string nvcc =
        shell_line({find_toolkit().value().nvcc.string(), "-x", "cu", "-I", hip_mapping_folder().string()});
    return shell_line({"make", "HIPCC=" + nvcc, "TARGET=-arch=native"});
  }
  return device == "hip" ? shell_line({"make", "HIPCC=" + shell_word(find_hipcc().value().string())})
                         : "make";
}

std::string hardware(const std::string& wanted) {
  const Language language = wanted.empty() ? Language::hip : backend_named(wanted).languages.front();
  std::string device = choose_backend(wanted, language);
  if (device == "emulator" && wanted.empty()) {
    device = choose_backend(wanted, Language::opencl);
  }
  if (device == "emulator") {
    throw Error("the self-test needs a GPU or an OpenCL device\n  `kernhone doctor` says what each lacks");
  }
  return device;
}

bool show(bool passed, std::string_view what, const std::string& detail = "") {
  fmt::print("{:<8} {}\n{}", passed ? "ok" : "FAILED", what,
             passed || detail.empty() ? "" : indent(printable(detail), "  ") + "\n");
  return passed;
}

}  // namespace

int self_test_command(const Arguments& arguments) {
  const std::string device = hardware(arguments.settings.device);
  const std::string name = device == "opencl" ? "markov" : "cosine";
  const TempFolder folder;
  for (const auto& [path, text] : example_files()) {
    write_file(folder.path() / path, text);
  }
  const fs::path root = folder.path() / "examples" / name;
  // The user's settings and patterns play no part.
  const auto kernhone = [&](std::vector<std::string> words) {
    words.insert(words.begin(), kernhone_program().string());
    words.insert(words.begin() + 2, {"--device", device});
    return run({.words = words,
                .folder = root,
                .environment = {{"XDG_DATA_HOME", folder.path()}, {"XDG_CONFIG_HOME", folder.path()}}});
  };
  fmt::print("Optimising the example `{}` on the {} device.\n", name, device);
  const Finished job = kernhone({"optimize", "--model", "none", "--configurations", "2", "-k",
                                 device == "opencl" ? "two_steps" : "score", "--build", build_for(device),
                                 "--check", "./" + name, "--", "./" + name});
  if (!show(job.ok(), "it is built, profiled and captured", job.errors)) {
    return Exit::failed;
  }
  const RunState state = Record::open(root / "kernhone-run").state();
  const KernelState& kernel = state.kernels.at(0);
  if (!show(!state.synthesised && kernel.status != Status::skipped,
            "its kernel replays on " + state.device.name, job.errors)) {
    return Exit::failed;
  }
  const fs::path mep = root / "kernhone-run/kernels" / kernel.id;
  write_file(root / "idle.cu", idle_variant(read_mep(mep).kernel));
  const Finished idle = kernhone({"check", mep.string(), "idle.cu"});
  const bool refuses = show(contains(idle.output, outcome_name(Outcome::wrong_result)),
                            "a wrong variant is refused", idle.output + idle.errors);
  const bool verifies =
      show(state.application.verified, "a faster one is patched in, and passes the example's check",
           job.errors + job.output);
  return refuses && verifies ? Exit::done : Exit::failed;
}

}  // namespace kernhone
