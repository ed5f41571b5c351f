#include "patch/compilation.hpp"

#include <algorithm>
#include <charconv>

#include "kernel/toolkit.hpp"
#include "support/text.hpp"

namespace kernhone {

std::vector<std::string> compiler_for(const Winner& winner) {
  const Flags& flags = winner.kernel.flags;
  if (const std::string& target = winner.device.amd_target;
      flags.language == Language::hip && !target.empty()) {
    const std::optional<fs::path> hipcc = find_hipcc();
    return hipcc ? std::vector{hipcc->string(), "--offload-arch=" + target} : std::vector<std::string>();
  }
  const std::optional<Toolkit> toolkit = find_toolkit(flags.compiler);
  if (!toolkit || flags.language == Language::opencl) {
    return {};
  }
  // HIP's own headers come first, if the command names them.
  return flags.language == Language::hip
             ? std::vector<std::string>{toolkit->nvcc.string(), "-isystem", hip_mapping_folder().string()}
             : std::vector{toolkit->nvcc.string()};
}

Command trial_compilation(const CompileCommand& command, const std::vector<std::string>& start) {
  Command result{.words = start, .folder = command.folder};
  result.words.insert(result.words.end(), {"-c", "-o", "/dev/null"});
  // A wrapper takes C++ files for CUDA, and a host compiler's flags.
  if (const fs::path compiler = command.words.at(0); start[0].ends_with("nvcc") && !compiler.empty() &&
                                                     compiler.filename() != "nvcc" &&
                                                     std::ranges::count(command.words, "-x") == 0) {
    result.words.insert(result.words.end(), {"-x", "cu", "-forward-unknown-to-host-compiler"});
  }
  for (std::size_t i = 1; i < command.words.size(); ++i) {
    const std::string& word = command.words[i];
    if (word == "-o" || word == "-MF" || word == "-MT") {
      ++i;
    } else if (word != "-c" && word != "-MD" && word != "-MMD") {
      result.words.push_back(word);
    }
  }
  return result;
}

std::string first_error(const Finished& compiler) {
  const std::vector<std::string> lines = lines_of(compiler.errors + compiler.output);
  const auto found = std::ranges::find_if(
      lines, [](const std::string& line) { return contains(line, "error") || contains(line, "fatal"); });
  return found != lines.end() ? std::string(trim(*found)) : "it " + compiler.ending();
}

bool may_meet(const CompileCommand& command, const Demands& demands) {
  if (!demands.amd_target.empty()) {
    const std::string line = join(command.words, " ");
    return contains(line, demands.amd_target) || !contains(line, "gfx");
  }
  constexpr int newest_default = 75;
  std::vector<int> archs;
  for (const std::string& word : command.words) {
    const std::string value = word.substr(word.rfind('=') + 1);
    if (value == "native" ? !word.starts_with("-m") : value == "all" || value == "all-major") {
      return true;
    }
    for (const std::string_view prefix : {"sm_", "compute_"}) {
      for (std::size_t at = word.find(prefix); at != word.npos; at = word.find(prefix, at + 1)) {
        if (int arch = 0;
            std::from_chars(&word[at + prefix.size()], word.data() + word.size(), arch).ec == std::errc()) {
          archs.push_back(arch);
        }
      }
    }
  }
  return archs.empty() ? demands.least_arch <= newest_default
                       : std::ranges::any_of(archs, [&](int arch) { return demands.admits(arch); });
}

}  // namespace kernhone
