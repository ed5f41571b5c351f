#pragma once

#include "kernel/program.hpp"
#include "patch/message.hpp"

namespace kernhone {

// An OpenCL plan as host code that is both C and C++. With SPACE for Placement::space, it defines the type
// SPACE_state, and SPACE_set_arg and SPACE_enqueue. Those take a pointer to a state that starts as zeros, and
// then what clSetKernelArg and clEnqueueNDRangeKernel take.
// With `releases`, SPACE_release does the same for clReleaseKernel.
// `next` is the SPACE of the plan that gets the launches which this one does not take, or "".
std::string opencl_host_code(const Winner& winner, const Variant& variant, const std::string& next,
                             bool releases);

}  // namespace kernhone
