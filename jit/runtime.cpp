#include "jit/runtime.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace kernhone::jit {

std::span<const Api> apis() {
  static const Api table[] = {cuda_api(), hip_api(), opencl_api()};
  return table;
}

const Api& api_named(std::string_view name) {
  const auto found = std::ranges::find(apis(), name, [](const Api& api) { return api.backend().name; });
  if (found == apis().end()) {
    throw InputError("the JIT library has no device `" + std::string(name) +
                     "`\n  choose cuda, hip or opencl");
  }
  return *found;
}

}  // namespace kernhone::jit
