#include "kernel/cuda_driver.hpp"

#include <dlfcn.h>

#include "support/error.hpp"

namespace kernhone {
namespace {

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    throw Error(std::string("the NVIDIA driver is too old: it lacks ") + name);
  }
}

Driver open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    throw Error("there is no NVIDIA driver (libcuda.so.1)");
  }
  Driver functions;
#define KERNHONE_SPELL(name) #name
#define KERNHONE_FIND(name) find(library, KERNHONE_SPELL(name), functions.name);
  KERNHONE_DRIVER_FUNCTIONS(KERNHONE_FIND)
  find(library, "cuCtxSynchronize", functions.synchronize);
  functions.function_name =
      reinterpret_cast<decltype(Driver::function_name)>(dlsym(library, "cuFuncGetName"));
  functions.kernel_name = reinterpret_cast<decltype(Driver::kernel_name)>(dlsym(library, "cuKernelGetName"));
  return functions;
}

}  // namespace

std::string Driver::describe(CUresult result) const {
  const char* text = nullptr;
  return cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "CUDA error " + std::to_string(result);
}

void Driver::check(CUresult result, const char* doing) const {
  if (result != CUDA_SUCCESS) {
    throw Error(std::string("CUDA cannot ") + doing + ": " + describe(result));
  }
}

const Driver& driver() {
  static const Driver functions = open_driver();
  return functions;
}

}  // namespace kernhone
