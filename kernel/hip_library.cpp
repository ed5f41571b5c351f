#include "kernel/hip_library.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "support/error.hpp"

namespace kernhone::hip {
namespace {

template <class Function>
void find(void* library, const char* name, Function& function, bool is_needed) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr && is_needed) {
    throw Error(std::string("the HIP runtime is too old: it lacks ") + name);
  }
}

Runtime open_runtime() {
  Runtime functions{.library = open_library("libamdhip64")};
  if (functions.library == nullptr) {
    throw Error("there is no HIP runtime for AMD GPUs (libamdhip64); install ROCm, or set ROCM_PATH");
  }
#define KERNHONE_FIND(name, ...) find(functions.library, #name, functions.name, true);
#define KERNHONE_LOOK_FOR(name, ...) find(functions.library, #name, functions.name, false);
  KERNHONE_HIP_FUNCTIONS(KERNHONE_FIND)
  KERNHONE_FIND(hipGetErrorString)
  KERNHONE_NEWER_HIP_FUNCTIONS(KERNHONE_LOOK_FOR)
  return functions;
}

}  // namespace

void* open_library(const std::string& name) {
  const char* rocm = std::getenv("ROCM_PATH");
  const std::string folder = std::string(rocm != nullptr ? rocm : "/opt/rocm") + "/lib/";
  for (const auto& [place, mode] : {std::pair<std::string, int>("", RTLD_NOLOAD), {"", 0}, {folder, 0}}) {
    for (const char* ending : {".so", ".so.7", ".so.6", ".so.5"}) {
      if (void* library = dlopen((place + name + ending).c_str(), RTLD_NOW | mode)) {
        return library;
      }
    }
  }
  return nullptr;
}

void Runtime::check(Status status, const char* doing) const {
  if (status != 0) {
    throw Error(std::string("HIP cannot ") + doing + ": " + hipGetErrorString(status));
  }
}

const Runtime& runtime() {
  static const Runtime functions = open_runtime();
  return functions;
}

}  // namespace kernhone::hip
