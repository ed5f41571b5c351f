#include "kernel/kernel.hpp"

#include <algorithm>
#include <set>

namespace kernhone {
namespace {

// Calling a functor, even through a pointer, does not count.
bool works_on_memory(const Node& node) {
  const bool takes_pointer = std::ranges::any_of(
      node.children, [](const Node& child) { return child.type.kind == TypeKind::pointer; });
  if (node.kind == Node::Kind::call && node.text == "operator()" && !node.children.empty()) {
    return std::any_of(node.children.begin() + 1, node.children.end(), works_on_memory);
  }
  return node.kind == Node::Kind::subscript ||
         (takes_pointer && (node.kind == Node::Kind::call || node.kind == Node::Kind::member)) ||
         std::ranges::any_of(node.children, works_on_memory);
}

}  // namespace

Language platform_of(const Flags& flags) {
  const bool by_nvcc =
      flags.compiler.empty() || flags.compiler.ends_with("nvcc") || flags.compiler.ends_with("nvcc_wrapper");
  return flags.language == Language::hip && by_nvcc ? Language::cuda : flags.language;
}

std::string opencl_options(const Flags& flags) {
  std::string options = flags.standard.empty() ? "" : "-cl-std=" + flags.standard;
  for (const std::string& option : flags.options) {
    options += " " + option;
  }
  return options;
}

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
  std::set<std::string> staying(preferred.begin(), preferred.end());
  for (const Kernel& kernel : kernels) {
    const auto is_its_preferred_functor = [&](const Kernel& other) {
      return !other.functor.empty() && other.name == kernel.name &&
             std::ranges::count(preferred, other.id) > 0;
    };
    if (works_on_memory(kernel.body.root) && std::ranges::none_of(kernels, is_its_preferred_functor)) {
      staying.insert(kernel.id);
    }
  }
  for (const bool functors_stay : {true, false}) {
    const std::set<std::string> covered = signatures(functors_stay);
    std::erase_if(kernels, [&](const Kernel& kernel) {
      return kernel.functor.empty() == functors_stay && !kernel.instances.empty() &&
             (!functors_stay || !staying.contains(kernel.id)) &&
             std::ranges::all_of(kernel.instances,
                                 [&](const Instance& each) { return covered.contains(each.signature); });
    });
  }
  return kernels;
}

}  // namespace kernhone
