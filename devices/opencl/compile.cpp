#include "devices/opencl/compile.hpp"

#include <algorithm>

namespace kernhone {
namespace {

std::string argument_kinds(cl_kernel kernel) {
  const OpenCl& cl = opencl();
  std::string kinds;
  while (kinds.size() < opencl_value<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS)) {
    const auto space = opencl_value<cl_kernel_arg_address_qualifier>(
        cl.clGetKernelArgInfo, kernel, static_cast<cl_uint>(kinds.size()), CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    kinds += static_cast<char>(space == CL_KERNEL_ARG_ADDRESS_LOCAL     ? OpenClArgument::local
                               : space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? OpenClArgument::value
                                                                        : OpenClArgument::buffer);
  }
  return kinds;
}

}  // namespace

Binary compile_opencl(const OpenClContext& context, const std::string& source, const std::string& options,
                      const std::vector<std::string>& entries) {
  const OpenCl& cl = opencl();
  cl_int status = CL_SUCCESS;
  const char* text = source.c_str();
  const OpenClOwner<cl_program> program(
      cl.clCreateProgramWithSource(context.handle.get(), 1, &text, nullptr, &status), cl.clReleaseProgram);
  check_opencl(status, "take a program");
  status = cl.clBuildProgram(program.get(), 1, &context.device, (options + " -w -cl-kernel-arg-info").c_str(),
                             nullptr, nullptr);
  if (status != CL_SUCCESS) {
    const std::string log =
        opencl_text(cl.clGetProgramBuildInfo, program.get(), context.device, CL_PROGRAM_BUILD_LOG);
    return {.log = log.empty() ? opencl_error(status) : log};
  }
  Binary binary{.ok = true, .entries = entries};
  for (const std::string& entry : entries) {
    const OpenClOwner<cl_kernel> kernel(cl.clCreateKernel(program.get(), entry.c_str(), &status),
                                        cl.clReleaseKernel);
    if (status != CL_SUCCESS) {
      return {.log = "error: the function that is launched is no `__kernel`"};
    }
    binary.image += argument_kinds(kernel.get()) + "\n";
    binary.resources.push_back(
        {.static_shared = opencl_value<cl_ulong>(cl.clGetKernelWorkGroupInfo, kernel.get(), context.device,
                                                 CL_KERNEL_LOCAL_MEM_SIZE)});
  }
  std::string code(opencl_value<std::size_t>(cl.clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES),
                   '\0');
  char* place = code.data();
  check_opencl(cl.clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof place,
                                   static_cast<void*>(&place), nullptr),
               "hand over compiled code");
  binary.image += code;
  return binary;
}

}  // namespace kernhone
