#include "kernel/symbol.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "support/text.hpp"

namespace kernhone {
namespace {

// Without the list in these brackets that it ends in, if it ends in one.
std::string_view without_list(std::string_view text, char opening, char closing) {
  int depth = 0;
  for (std::size_t at = text.ends_with(closing) ? text.size() : 0; at-- > 0;) {
    depth += static_cast<int>(text[at] == closing) - static_cast<int>(text[at] == opening);
    if (depth == 0) {
      return text.substr(0, at);
    }
  }
  return text;
}

}  // namespace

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
  // A lambda's type says which instance it is. In the parameters, compilers abbreviate it in ways that
  // demangle differently.
  return contains(text, "{lambda") && without_list(text, '(', ')').ends_with('>')
             ? std::string(without_list(text, '(', ')'))
             : text;
}

std::string base_name(std::string_view signature) {
  // From the end, as a return type such as std::enable_if<...>::type has brackets too.
  signature = without_list(without_list(signature, '(', ')'), '<', '>');
  return std::string(signature.substr(signature.find_last_of(": ") + 1));
}

}  // namespace kernhone
