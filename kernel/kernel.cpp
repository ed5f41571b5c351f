#include "kernel/kernel.hpp"

namespace kernhone {

std::string qualified_name(const Kernel& kernel) {
  std::string name;
  for (const std::string& space : kernel.scope) {
    name += space + "::";
  }
  return name + kernel.name;
}

std::string_view definition_of(const Kernel& kernel) {
  return kernel.functions.at(0).extracted.in(kernel.source);
}

}  // namespace kernhone
