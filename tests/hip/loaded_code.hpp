#pragma once

#include <map>

#include "devices/device.hpp"

namespace kernhone::stand_in {

// The emulator, as a gfx906.
Device& device();

// A real AMD code object, whose source runs on the emulator. The `hipcc` beside this file must have compiled
// it.
class LoadedCode {
 public:
  struct Function {
    const LoadedCode* code = nullptr;
    std::size_t entry = 0;
    // As the real compiler has them.
    std::vector<std::size_t> argument_sizes;
    int most_threads = 0;
    int static_shared = 0;
  };

  // `bundle` is what hipcc makes. That of an application has host code in its source.
  LoadedCode(const void* bundle, bool is_application);

  // By symbol.
  std::map<std::string, Function> functions;
  std::map<std::string, Span> variables;
  std::unique_ptr<Module> module;
};

}  // namespace kernhone::stand_in
