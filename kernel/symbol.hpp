#pragma once

#include <string>
#include <string_view>

namespace kernhone {

// A mangled name in a form that is the same from nvcc, NVRTC and Clang: demangled, with no trace of
// anonymous namespaces or internal linkage. "void ns::step<float, 4>(int, float*)"; an extern "C" name as it
// is.
std::string plain_signature(std::string_view symbol);

// The unqualified name in a plain signature: "step".
std::string base_name(std::string_view signature);

}  // namespace kernhone
