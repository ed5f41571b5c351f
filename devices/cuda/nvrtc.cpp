#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <utility>

#include "devices/cuda/compile.hpp"

namespace kernhone {
namespace {

// NVRTC has no standard library. Kernels mostly want only these names from it, and nvcc takes the others.
constexpr const char* small_library = R"(#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t; using ::uint16_t;
using ::uint32_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t; using ::size_t; using ::ptrdiff_t;
using ::sqrt; using ::fabs; using ::abs; using ::exp; using ::log; using ::pow; using ::sin; using ::cos;
using ::floor; using ::ceil; using ::fma; using ::fmin; using ::fmax;
}
)";

constexpr std::array library_headers = {"assert.h", "cassert",  "cmath",   "cstddef",        "cstdint",
                                        "cstdio",   "cstdlib",  "cuda.h",  "cuda_runtime.h", "math.h",
                                        "stddef.h", "stdint.h", "stdio.h", "stdlib.h",       "sys/types.h"};

// A kernel's types often lie inside a host class that has such members. These have libstdc++'s layout and no
// operations, so code that really uses one goes to nvcc.
constexpr const char* containers = R"(#ifndef KERNHONE_CONTAINERS
#define KERNHONE_CONTAINERS
#if defined(_GLIBCXX_DEBUG) || defined(_GLIBCXX_USE_CXX11_ABI)
#error another layout
#endif
namespace std {
class string { void* kernhone_words[4]; };
template <class> class vector { void* kernhone_words[3]; };
template <> class vector<bool> { void* kernhone_words[5]; };
}
#endif
)";
constexpr std::array container_headers = {"string", "vector"};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNHONE_NVRTC(name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))

Binary collect(void* library, nvrtcProgram unit, const std::vector<std::string>& entries,
               const std::vector<std::string>& globals) {
  const auto symbols = [&](const std::vector<std::string>& expressions) {
    std::vector<std::string> names;
    for (const std::string& expression : expressions) {
      const char* name = "";
      KERNHONE_NVRTC(nvrtcGetLoweredName)(unit, expression.c_str(), &name);
      names.emplace_back(name);
    }
    return names;
  };
  std::size_t size = 0;
  KERNHONE_NVRTC(nvrtcGetCUBINSize)(unit, &size);
  Binary binary{
      .ok = true, .image = std::string(size, '\0'), .entries = symbols(entries), .globals = symbols(globals)};
  KERNHONE_NVRTC(nvrtcGetCUBIN)(unit, binary.image.data());
  return binary;
}

}  // namespace

std::optional<Binary> compile_with_nvrtc(const Toolkit& toolkit, const Program& program, int arch) {
  const std::optional<fs::path> file = find_library(toolkit, "libnvrtc");
  void* library = file ? dlopen(file->c_str(), RTLD_NOW) : nullptr;
  if (library == nullptr) {
    return std::nullopt;
  }
  std::vector names(library_headers.begin(), library_headers.end());
  std::vector texts(names.size(), small_library);
  // Another host compiler may have another standard library.
  const auto names_compiler = [](const std::string& option) {
    return option.starts_with("--compiler-bindir=");
  };
  if (sizeof(std::string) == 4 * sizeof(void*) &&
      std::ranges::none_of(program.flags.options, names_compiler)) {
    names.insert(names.end(), container_headers.begin(), container_headers.end());
    texts.resize(names.size(), containers);
  }
  nvrtcProgram unit = nullptr;
  KERNHONE_NVRTC(nvrtcCreateProgram)(&unit, program.source.c_str(), "program.cu",
                                     static_cast<int>(texts.size()), texts.data(), names.data());
  std::vector<std::string> globals = program.globals;
  for (std::string& global : globals) {
    KERNHONE_NVRTC(nvrtcAddNameExpression)(unit, global.insert(0, "&").c_str());
  }
  for (const std::string& entry : program.entries) {
    KERNHONE_NVRTC(nvrtcAddNameExpression)(unit, entry.c_str());
  }
  std::vector<std::string> options = compiler_options(program.flags, arch);
  std::erase_if(options, [&](const std::string& option) {
    return option.starts_with("--expt-") || option == "--extended-lambda" || names_compiler(option) ||
           option == "--allow-unsupported-compiler";
  });
  // It refuses even the declaration of a host function, such as a class's constructor.
  options.emplace_back("--device-as-default-execution-space");
  for (const fs::path& folder : toolkit.include_folders) {
    options.push_back("-I" + folder.string());
  }
  // From 12.9 on it has a cache of its own, for which each process would first have to start the driver.
  std::pair version(0, 0);
  KERNHONE_NVRTC(nvrtcVersion)(&version.first, &version.second);
  if (version >= std::pair(12, 9)) {
    options.emplace_back("--no-cache");
  }
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const bool ok = KERNHONE_NVRTC(nvrtcCompileProgram)(unit, static_cast<int>(words.size()), words.data()) ==
                  NVRTC_SUCCESS;

  Binary binary = ok ? collect(library, unit, program.entries, globals) : Binary{};
  std::size_t size = 1;
  KERNHONE_NVRTC(nvrtcGetProgramLogSize)(unit, &size);
  binary.log.resize(std::max<std::size_t>(size, 1) - 1);
  KERNHONE_NVRTC(nvrtcGetProgramLog)(unit, binary.log.data());
  // It joins the logs of its stages with their terminators.
  std::erase(binary.log, '\0');
  KERNHONE_NVRTC(nvrtcDestroyProgram)(&unit);
  return binary;
}

}  // namespace kernhone
