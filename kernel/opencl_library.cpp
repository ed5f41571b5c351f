#include "kernel/opencl_library.hpp"

#include <dlfcn.h>

#include "support/error.hpp"

namespace kernhone {
namespace {

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    throw Error(std::string("libOpenCL.so.1 is older than OpenCL 1.2: it lacks ") + name);
  }
}

OpenCl open_library() {
  OpenCl functions{.library = dlopen("libOpenCL.so.1", RTLD_NOW)};
  if (functions.library == nullptr) {
    throw Error("there is no OpenCL loader (libOpenCL.so.1); install one, and PoCL if there is no GPU");
  }
#define KERNHONE_FIND(name) find(functions.library, #name, functions.name);
  KERNHONE_OPENCL_FUNCTIONS(KERNHONE_FIND)
  return functions;
}

}  // namespace

const OpenCl& opencl() {
  static const OpenCl functions = open_library();
  return functions;
}

std::string opencl_error(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
      return "out of memory";
    case CL_OUT_OF_RESOURCES:
      return "CL_OUT_OF_RESOURCES: too many registers, too much local memory, or an access out of bounds";
    case CL_MISALIGNED_SUB_BUFFER_OFFSET:
      return "a pointer is not aligned as a buffer must be";
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_ARG_INDEX:
    case CL_INVALID_KERNEL_ARGS:
      return "the arguments do not have the number and the sizes of the kernel's parameters";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      return "the work-group's size suits neither the device nor the kernel's `reqd_work_group_size`";
    default:
      return "OpenCL error " + std::to_string(status);
  }
}

void check_opencl(cl_int status, const char* doing) {
  if (status != CL_SUCCESS) {
    throw Error(std::string("OpenCL cannot ") + doing + ": " + opencl_error(status));
  }
}

}  // namespace kernhone
