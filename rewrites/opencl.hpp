#pragma once

#include <string>

namespace kernhone::rewrites {

// The rewrites write CUDA around the user's own text. This makes OpenCL C of what they wrote, with each
// lambda's body in the place of its calls. Throws Unprintable for what has no such form.
std::string in_opencl(std::string code);

}  // namespace kernhone::rewrites
