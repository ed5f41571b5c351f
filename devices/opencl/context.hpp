#pragma once

#include <memory>
#include <type_traits>

#include "kernel/opencl_library.hpp"

namespace kernhone {

// The first whose name holds the value of KERNHONE_OPENCL_DEVICE, with GPUs before the rest. Throws Error,
// naming those that there are.
cl_device_id chosen_opencl_device();

template <class Handle>
using OpenClOwner = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;

struct OpenClContext {
  // A new one, on the chosen device.
  OpenClContext();
  // That of an application's queue.
  explicit OpenClContext(cl_command_queue queue);

  cl_device_id device;
  OpenClOwner<cl_context> handle;
};

}  // namespace kernhone
