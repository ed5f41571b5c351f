#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kernel/tokens.hpp"
#include "patterns/pattern.hpp"
#include "support/hash.hpp"

namespace kernhone {
namespace {

using Traits = std::set<std::string>;

void add_features(const Features& features, Traits& traits) {
  traits.insert(fmt::format("axes:{}", std::ranges::count(features.thread_axes, true)));
  for (const auto& [present, tag] :
       {std::pair(features.atomics, "atomics"), std::pair(features.barriers, "barriers"),
        std::pair(features.shared_memory, "shared-memory"),
        std::pair(features.warp_operations, "warp-operations"), std::pair(features.assembly, "assembly")}) {
    if (present) {
      traits.insert(tag);
    }
  }
}

void add_data(const Instance& instance, Traits& traits) {
  for (const Slot& slot : instance.slots) {
    for (const Leaf& leaf : leaves_of(instance.types, slot.type)) {
      const Type& pointer = instance.types.at(leaf.type);
      if (pointer.kind != TypeKind::pointer || pointer.element == no_type) {
        continue;
      }
      const Type& element = instance.types.at(pointer.element);
      traits.insert(is_floating(element.kind)  ? fmt::format("data:float{}", element.size * 8)
                    : is_integer(element.kind) ? "data:integer"
                                               : "data:record");
    }
  }
}

void add_code(std::string_view source, Traits& traits) {
  static const std::set<std::string_view> maths = {"sqrt", "sqrtf", "rsqrt", "rsqrtf", "exp",
                                                   "expf", "log",   "logf",  "sin",    "sinf",
                                                   "cos",  "cosf",  "pow",   "powf"};
  const std::vector<Token> tokens = tokenize(source);
  int loops = 0;
  int subscripts = 0;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    loops += static_cast<int>(text == "for" || text == "while");
    subscripts += static_cast<int>(text == "[") - static_cast<int>(text == "]");
    if ((text == "+" || text == "-") && tokens[i + 1].text == "=") {
      traits.insert(tokens[i - 1].text == "]" ? "sum-in-memory" : "running-sum");
    } else if (text == "[" && subscripts > 1) {
      traits.insert("indirect");
    } else if (text == "*" && subscripts > 0) {
      traits.insert("strided");
    } else if (text == "gridDim") {
      traits.insert("grid-stride");
    } else if (maths.contains(text)) {
      traits.insert("maths");
    }
  }
  traits.insert(fmt::format("loops:{}", std::min(loops, 3)));
}

}  // namespace

Situation situation_of(const Kernel& kernel, const std::string& project, const std::string& device) {
  Traits traits;
  add_features(kernel.features, traits);
  for (const Instance& instance : kernel.instances) {
    add_data(instance, traits);
  }
  add_code(kernel.source, traits);
  return {project, device, kernel.name, digest(kernel.source), {traits.begin(), traits.end()}};
}

}  // namespace kernhone
