#include "devices/opencl/context.hpp"

#include <cstdlib>
#include <vector>

#include "support/error.hpp"

namespace kernhone {
namespace {

std::vector<cl_device_id> devices_of(cl_device_type type) {
  const OpenCl& cl = opencl();
  cl_uint count = 0;
  cl.clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  cl.clGetPlatformIDs(count, platforms.data(), nullptr);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (cl.clGetDeviceIDs(platform, type, 0, nullptr, &count) == CL_SUCCESS) {
      devices.resize(devices.size() + count);
      cl.clGetDeviceIDs(platform, type, count, devices.data() + devices.size() - count, nullptr);
    }
  }
  return devices;
}

}  // namespace

cl_device_id chosen_opencl_device() {
  const char* setting = std::getenv("KERNHONE_OPENCL_DEVICE");
  const std::string wanted = setting != nullptr ? setting : "";
  std::string names;
  for (const cl_device_type type : {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    names.clear();
    for (cl_device_id device : devices_of(type)) {
      const std::string name = opencl_text(opencl().clGetDeviceInfo, device, CL_DEVICE_NAME);
      if (name.find(wanted) != name.npos) {
        return device;
      }
      names += (names.empty() ? "`" : ", `") + name + "`";
    }
  }
  throw Error(names.empty() ? "there is no OpenCL device; install a GPU's driver, or PoCL for the CPU"
                            : "KERNHONE_OPENCL_DEVICE is part of no device's name; there are " + names);
}

OpenClContext::OpenClContext() : device(chosen_opencl_device()), handle(nullptr, opencl().clReleaseContext) {
  cl_int status = CL_SUCCESS;
  handle.reset(opencl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
  check_opencl(status, "use the device");
}

OpenClContext::OpenClContext(cl_command_queue queue)
    : device(opencl_value<cl_device_id>(opencl().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)),
      handle(opencl_value<cl_context>(opencl().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT),
             opencl().clReleaseContext) {
  check_opencl(opencl().clRetainContext(handle.get()), "use the queue");
}

}  // namespace kernhone
