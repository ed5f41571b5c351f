#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

namespace kernhone {

// clang-format off
#define KERNHONE_OPENCL_FUNCTIONS(X) \
  X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext) X(clCreateKernel) \
  X(clCreateProgramWithBinary) X(clCreateProgramWithSource) X(clCreateSubBuffer) X(clEnqueueCopyBuffer) \
  X(clEnqueueFillBuffer) X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clFinish) \
  X(clGetCommandQueueInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clGetEventInfo) X(clGetEventProfilingInfo) \
  X(clGetKernelArgInfo) X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clGetMemObjectInfo) \
  X(clGetPlatformIDs) X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseCommandQueue) X(clReleaseContext) \
  X(clReleaseEvent) X(clReleaseKernel) X(clReleaseMemObject) X(clReleaseProgram) X(clRetainEvent) \
  X(clSetKernelArg) X(clWaitForEvents) X(clEnqueueBarrierWithWaitList) X(clRetainContext) \
  X(clEnqueueMarkerWithWaitList) X(clFlush)
// clang-format on

// The ICD loader, opened at run time so that kernhone starts on a machine without one.
struct OpenCl {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNHONE_MEMBER(name) decltype(&::name) name = nullptr;
  KERNHONE_OPENCL_FUNCTIONS(KERNHONE_MEMBER)
#undef KERNHONE_MEMBER
  void* library = nullptr;
};

// Throws Error if there is none.
const OpenCl& opencl();

std::string opencl_error(cl_int status);
// Throws Error unless it is a success.
void check_opencl(cl_int status, const char* doing);

// What one of the clGet...Info functions answers: 0 or "" if it does not.
template <class Value, class Query, class... Question>
Value opencl_value(Query query, Question... question) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer
  query(question..., sizeof value, static_cast<void*>(&value), nullptr);
  return value;
}

template <class Query, class... Question>
std::string opencl_text(Query query, Question... question) {
  std::size_t size = 0;
  query(question..., 0, nullptr, &size);
  std::string text(size + 1, '\0');
  query(question..., size, text.data(), nullptr);
  return text.erase(text.find('\0'));
}

}  // namespace kernhone
