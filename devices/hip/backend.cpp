#include "devices/hip/backend.hpp"

#include <algorithm>

#include "devices/hip/compile.hpp"
#include "devices/hip/gpu.hpp"
#include "kernel/hip_library.hpp"
#include "kernel/toolkit.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

constexpr const char* no_compiler = "there is no hipcc; put it on PATH, or set ROCM_PATH";

std::optional<std::string> obstacle() {
  try {
    if (int count = 0; hip::runtime().hipGetDeviceCount(&count) != 0 || count == 0) {
      return "HIP finds no AMD GPU";
    }
  } catch (const Error& error) {
    return error.what();
  }
  return find_hipcc() ? std::nullopt : std::optional<std::string>(no_compiler);
}

std::vector<std::string> gpus() {
  int count = 0;
  hip::runtime().hipGetDeviceCount(&count);
  std::vector<std::string> names(count);
  std::ranges::generate(names, [gpu = 0]() mutable { return describe_amd_gpu(gpu++).name; });
  return names;
}

Binary compile(const Program& program, const DeviceInfo& device, Compiler compiler) {
  std::optional<Binary> binary =
      compiler == Compiler::quickest ? compile_with_hiprtc(program, device.amd_target) : std::nullopt;
  // hipRTC has no standard library, so only hipcc's refusal stands.
  binary = binary && binary->ok ? binary : compile_with_hipcc(program, device.amd_target);
  if (!binary) {
    throw Error(no_compiler);
  }
  return *binary;
}

}  // namespace

Backend hip_backend() {
  return {.name = "hip",
          .languages = {Language::hip},
          .obstacle = obstacle,
          .compile = compile,
          .open = [](const DeviceOptions&) { return open_amd_gpu(); },
          .compiler = "hipcc",
          .gpus = gpus};
}

}  // namespace kernhone
