#include <fmt/core.h>

#include "devices/cuda/anchors.hpp"
#include "devices/cuda/compile.hpp"
#include "support/process.hpp"

namespace kernhone {

std::vector<std::string> compiler_options(const Flags& flags, int arch) {
  std::vector<std::string> options = flags.options;
  // A run may go on where the project's host compiler is not installed.
  std::erase_if(options, [](const std::string& option) {
    const std::string value = option.substr(option.find('=') + 1);
    return option.starts_with("--compiler-bindir=") && !fs::exists(value) && !find_program(value);
  });
  const char* suffix = std::erase(options, this_gpu_only) > 0 && arch >= 90 ? "a" : "";
  options.insert(options.end(),
                 {fmt::format("--gpu-architecture=sm_{}{}", arch, suffix), "--ptxas-options=-v", "-w"});
  if (!flags.standard.empty()) {
    options.push_back("--std=" + flags.standard);
  }
  for (const std::string& folder : flags.include_folders) {
    options.push_back("-I" + folder);
  }
  if (flags.language == Language::hip) {
    options.push_back("-I" + hip_mapping_folder().string());
  }
  return options;
}

Binary compile_with_nvcc(const Toolkit& toolkit, const Program& program, int arch) {
  const TempFolder folder;
  write_file(folder.path() / "program.cu", program.source + anchor_lines(program.entries, program.globals));
  Command command{.words = compiler_options(program.flags, arch), .folder = folder.path()};
  command.words.insert(command.words.begin(),
                       {toolkit.nvcc.string(), "--cubin", "--keep", "program.cu", "-o", "image.cubin"});
  const Finished finished = run(command);
  Binary binary{.ok = finished.ok(), .log = finished.output + finished.errors};
  if (binary.ok) {
    binary.image = read_file(folder.path() / "image.cubin");
    read_anchors(read_file(folder.path() / "program.ptx"), binary);
  }
  return binary;
}

}  // namespace kernhone
