#include "kernel/kernel.hpp"

#include <algorithm>
#include <set>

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

std::vector<Kernel> without_overlaps(std::vector<Kernel> kernels, const std::vector<std::string>& preferred) {
  const auto signatures = [&](bool of_functors) {
    std::set<std::string> all;
    for (const Kernel& kernel : kernels) {
      if (kernel.functor.empty() != of_functors) {
        std::ranges::transform(kernel.instances, std::inserter(all, all.end()), &Instance::signature);
      }
    }
    return all;
  };
  for (const bool functors_stay : {true, false}) {
    const std::set<std::string> covered = signatures(functors_stay);
    std::erase_if(kernels, [&](const Kernel& kernel) {
      return kernel.functor.empty() == functors_stay && !kernel.instances.empty() &&
             (!functors_stay || std::ranges::count(preferred, kernel.id) == 0) &&
             std::ranges::all_of(kernel.instances,
                                 [&](const Instance& each) { return covered.contains(each.signature); });
    });
  }
  return kernels;
}

}  // namespace kernhone
