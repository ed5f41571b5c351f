#include "devices/opencl/backend.hpp"

#ifdef KERNHONE_WITH_OPENCL

#include "devices/opencl/compile.hpp"
#include "devices/opencl/device.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

std::optional<std::string> obstacle() {
  try {
    chosen_opencl_device();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

Binary compile(const Program& program, const DeviceInfo& /*device*/, Compiler /*compiler*/) {
  // Only a context can compile. It lasts as long as the process, whose end may come after the driver's.
  static const OpenClContext& context = *new OpenClContext;
  return compile_opencl(context, program.source, opencl_options(program.flags), program.entries);
}

}  // namespace

Backend opencl_backend() {
  return {.name = "opencl",
          .languages = {Language::opencl},
          .obstacle = obstacle,
          .compile = compile,
          .open = [](const DeviceOptions&) { return open_opencl_device(); }};
}

}  // namespace kernhone

#else

kernhone::Backend kernhone::opencl_backend() {
  return {.name = "opencl", .languages = {Language::opencl}, .obstacle = []() -> std::optional<std::string> {
            return "this kernhone was built without OpenCL's headers; install them, and build it again";
          }};
}

#endif
