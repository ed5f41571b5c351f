#include "devices/backends.hpp"

#include <fmt/core.h>

#include "devices/cuda/backend.hpp"
#include "devices/emulator/backend.hpp"
#include "devices/hip/backend.hpp"
#include "devices/opencl/backend.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {

std::span<const Backend> backends() {
  static const Backend table[] = {
      hip_backend(),
      cuda_backend(),
      opencl_backend(),
      emulator_backend(),
  };
  return table;
}

const Backend& backend_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Backend& backend : backends()) {
    if (backend.name == name) {
      return backend;
    }
    names.emplace_back(backend.name);
  }
  throw InputError(fmt::format("no device named '{}'\n  the closest is `{}`; choose one of: {}", name,
                               closest(name, names), join(names, ", ")));
}

}  // namespace kernhone
