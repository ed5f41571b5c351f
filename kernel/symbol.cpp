#include "kernel/symbol.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/text.hpp"

namespace kernhone {

std::string plain_signature(std::string_view symbol) {
  // With -rdc, nvcc puts the name of the file in front of a static kernel's symbol.
  if (const std::size_t start = symbol.find("__Z");
      symbol.starts_with("__nv_static_") && start != symbol.npos) {
    symbol.remove_prefix(start + 1);
  }
  const std::string mangled(symbol);
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr) : nullptr,
      &std::free);
  std::string text = replace_all(demangled ? demangled.get() : mangled, "(anonymous namespace)::", "");
  // nvcc wraps what has internal linkage in a namespace named for the file.
  for (std::size_t at = text.find("_INTERNAL_"); at != text.npos; at = text.find("_INTERNAL_", at + 1)) {
    const std::size_t end = text.find_first_of(":(<, ", at);
    if (end != text.npos && text[end] == ':' && (at == 0 || contains(" (<,:", text.substr(at - 1, 1)))) {
      text.erase(at, end + 2 - at);
    }
  }
  return text;
}

std::string base_name(std::string_view signature) {
  signature = signature.substr(0, signature.find_first_of("(<"));
  return std::string(signature.substr(signature.find_last_of(": ") + 1));
}

}  // namespace kernhone
