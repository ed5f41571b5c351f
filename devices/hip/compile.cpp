#include "devices/hip/compile.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "devices/cuda/anchors.hpp"
#include "devices/hip/code_object.hpp"
#include "kernel/hip_library.hpp"
#include "kernel/toolkit.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// From the spelling that Flags has.
constexpr std::pair<std::string_view, const char*> clang_options[] = {
    {"--use_fast_math", "-ffast-math"},
    {"--fmad=false", "-ffp-contract=off"},
    {"--ftz=true", "-fgpu-flush-denormals-to-zero"},
};

Binary with_resources(Binary binary) {
  std::map<std::string, Resources> kernels = kernels_in_code_object(binary.image);
  for (const std::string& entry : binary.entries) {
    const Resources& resources = binary.resources.emplace_back(kernels[entry]);
    binary.registers = std::max(binary.registers, resources.registers);
    binary.spilled_bytes = std::max(binary.spilled_bytes, resources.spilled_bytes);
  }
  return binary;
}

// One of hipRTC's programs.
class Unit {
 public:
  Unit(void* library, const std::string& source) : library_(library) {
    call("hiprtcCreateProgram", &unit_, source.c_str(), "program.hip", 0, nullptr, nullptr);
  }
  Unit(const Unit&) = delete;
  ~Unit() { call("hiprtcDestroyProgram", &unit_); }

  // Each of its other functions takes the program first.
  template <class... Arguments>
  bool ask(const char* function, Arguments... arguments) const {
    return call(function, unit_, arguments...);
  }

  std::string text(const std::string& function) const {
    std::size_t size = 0;
    ask((function + "Size").c_str(), &size);
    std::string bytes(size, '\0');
    ask(function.c_str(), bytes.data());
    return bytes;
  }

  std::vector<std::string> symbols(const std::vector<std::string>& expressions) const {
    std::vector<std::string> names;
    for (const std::string& expression : expressions) {
      const char* name = "";
      ask("hiprtcGetLoweredName", expression.c_str(), &name);
      names.emplace_back(name);
    }
    return names;
  }

 private:
  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, function))(arguments...) == 0;
  }

  void* library_;
  hip::Handle unit_ = nullptr;
};

}  // namespace

std::vector<std::string> hip_options(const Flags& flags) {
  std::vector<std::string> options = {"-O3", "-w",
                                      "-std=" + (flags.standard.empty() ? "c++17" : flags.standard)};
  for (const std::string& option : flags.options) {
    const auto* known = std::ranges::find(clang_options, option, [](const auto& each) { return each.first; });
    if (known != std::end(clang_options) || !option.starts_with("--")) {
      options.push_back(known != std::end(clang_options) ? known->second : option);
    }
  }
  for (const std::string& folder : flags.include_folders) {
    options.push_back("-I" + folder);
  }
  return options;
}

std::optional<Binary> compile_with_hiprtc(const Program& program, const std::string& target) {
  // Until ROCm 5.3 it was part of the runtime's library.
  void* library = hip::open_library("libhiprtc");
  library = library != nullptr ? library : hip::open_library("libamdhip64");
  if (library == nullptr || dlsym(library, "hiprtcCreateProgram") == nullptr) {
    return std::nullopt;
  }
  // It has that header's content already, and cannot find the file.
  const Unit unit(library, replace_all(program.source, "#include <hip/hip_runtime.h>", ""));
  std::vector<std::string> globals = program.globals;
  for (std::string& global : globals) {
    unit.ask("hiprtcAddNameExpression", global.insert(0, "&").c_str());
  }
  for (const std::string& entry : program.entries) {
    unit.ask("hiprtcAddNameExpression", entry.c_str());
  }
  std::vector<std::string> options = hip_options(program.flags);
  options.push_back("--gpu-architecture=" + target);
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  if (!unit.ask("hiprtcCompileProgram", static_cast<int>(words.size()), words.data())) {
    return Binary{.log = unit.text("hiprtcGetProgramLog")};
  }
  Binary binary{.ok = true,
                .image = unit.text("hiprtcGetCode"),
                .entries = unit.symbols(program.entries),
                .globals = unit.symbols(globals)};
  binary.ok = std::ranges::count(binary.entries, "") + std::ranges::count(binary.globals, "") == 0;
  return with_resources(std::move(binary));
}

std::optional<Binary> compile_with_hipcc(const Program& program, const std::string& target) {
  const std::optional<fs::path> hipcc = find_hipcc();
  if (!hipcc) {
    return std::nullopt;
  }
  const TempFolder folder;
  write_file(folder.path() / "program.hip", program.source + anchor_lines(program.entries, program.globals));
  Command command{
      .words = hip_options(program.flags), .folder = folder.path(), .environment = {{"HIP_PLATFORM", "amd"}}};
  command.words.insert(command.words.begin(), {hipcc->string(), "--genco", "--offload-arch=" + target,
                                               "-save-temps", "program.hip", "-o", "image.co"});
  const Finished finished = run(command);
  Binary binary{.ok = finished.ok(), .log = finished.output + finished.errors};
  if (binary.ok) {
    binary.image = read_file(folder.path() / "image.co");
    read_anchors(read_file(folder.path() / ("program-hip-amdgcn-amd-amdhsa-" + target + ".s")), binary);
  }
  return with_resources(std::move(binary));
}

}  // namespace kernhone
