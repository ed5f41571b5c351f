#pragma once

#include <string_view>

namespace kernhone {

// Stored by number: add at the end.
enum class Language { cuda, hip, opencl };

inline std::string_view language_name(Language language) {
  return language == Language::cuda ? "CUDA" : language == Language::hip ? "HIP" : "OpenCL";
}

}  // namespace kernhone
