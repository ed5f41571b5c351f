#include "devices/cuda/backend.hpp"

#ifdef KERNHONE_WITH_CUDA

#include <algorithm>
#include <charconv>

#include "devices/cuda/cache.hpp"
#include "devices/cuda/compile.hpp"
#include "devices/cuda/gpu.hpp"
#include "kernel/cuda_driver.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr const char* no_toolkit = "there is no CUDA Toolkit; put its nvcc on PATH, or set CUDA_HOME";

std::optional<std::string> obstacle() {
  try {
    driver().check(driver().cuInit(0), "start");
  } catch (const Error& error) {
    return error.what();
  }
  return find_toolkit() ? std::nullopt : std::optional<std::string>(no_toolkit);
}

std::vector<std::string> gpus() {
  int count = 0;
  driver().cuDeviceGetCount(&count);
  std::vector<std::string> names(count);
  std::ranges::generate(names, [gpu = 0]() mutable { return describe_gpu(gpu++).name; });
  return names;
}

// From ptxas's "Used 32 registers", "8 bytes spill stores" and "4096 bytes smem".
Resources resources_in(std::string_view log) {
  Resources resources;
  const std::vector<std::string> words = split(replace_all(log, "\n", " "), ' ');
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    int number = 0;
    std::from_chars(words[i].data(), words[i].data() + words[i].size(), number);
    if (words[i + 1].starts_with("registers")) {
      resources.registers = std::max(resources.registers, number);
    } else if (words[i + 1] == "bytes" && words[i + 2] == "spill") {
      resources.spilled_bytes = std::max(resources.spilled_bytes, number);
    } else if (words[i + 1] == "bytes" && words[i + 2].starts_with("smem")) {
      resources.static_shared = number;
    }
  }
  return resources;
}

void read_resources(Binary& binary) {
  const std::string heading = "Compiling entry function '";
  const std::string_view log = binary.log;
  const Resources most = resources_in(log);
  binary.registers = most.registers;
  binary.spilled_bytes = most.spilled_bytes;
  binary.resources.clear();
  for (const std::string& entry : binary.entries) {
    const std::size_t begin = std::min(log.find(heading + entry + "'"), log.size());
    binary.resources.push_back(resources_in(log.substr(begin, log.find(heading, begin + 1) - begin)));
  }
}

Binary compile_anew(const Toolkit& toolkit, const Program& program, int arch, Compiler compiler) {
  const std::optional<Binary> binary =
      compiler == Compiler::quickest ? compile_with_nvrtc(toolkit, program, arch) : std::nullopt;
  // NVRTC refuses much that is sound, so only nvcc's refusal stands, or one for a limit of the GPU's.
  return binary && (binary->ok || contains(binary->log, "uses too much shared data"))
             ? *binary
             : compile_with_nvcc(toolkit, program, arch);
}

Binary compile(const Program& program, const DeviceInfo& device, Compiler compiler) {
  const std::optional<Toolkit> toolkit = find_toolkit(program.flags.compiler);
  if (!toolkit) {
    throw Error(no_toolkit);
  }
  const CodeCache cache;
  const std::optional<std::string> key = cache_key(*toolkit, program, device.arch, compiler);
  std::optional<Binary> binary = key ? cache.find(*key) : std::nullopt;
  if (!binary) {
    binary = compile_anew(*toolkit, program, device.arch, compiler);
    // A header may have been saved in the meantime.
    if (key && binary->ok && key == cache_key(*toolkit, program, device.arch, compiler)) {
      cache.store(*key, *binary);
    }
  }
  read_resources(*binary);
  return *binary;
}

}  // namespace

Backend cuda_backend() {
  return {.name = "cuda",
          .languages = {Language::cuda, Language::hip},
          .obstacle = obstacle,
          .compile = compile,
          .open = [](const DeviceOptions&) { return open_gpu(); },
          .compiler = "nvcc",
          .has_nvidia_tools = true,
          .gpus = gpus};
}

}  // namespace kernhone

#else

kernhone::Backend kernhone::cuda_backend() {
  return {.name = "cuda",
          .languages = {Language::cuda, Language::hip},
          .obstacle = []() -> std::optional<std::string> {
            return "this kernhone was built without the CUDA Toolkit; install that, and build it again";
          }};
}

#endif
