#pragma once

#include "devices/device.hpp"
#include "devices/opencl/context.hpp"

namespace kernhone {

// How an argument is given to a kernel. A program that is made from a binary cannot be asked.
enum class OpenClArgument : char { buffer = 'b', local = 'l', value = 'v' };

// The image is a line for each entry, with an OpenClArgument for each parameter, and then the driver's
// binary.
Binary compile_opencl(const OpenClContext& context, const std::string& source, const std::string& options,
                      const std::vector<std::string>& entries);

}  // namespace kernhone
