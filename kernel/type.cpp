#include "kernel/type.hpp"

#include <algorithm>

namespace kernhone {
namespace {

void collect(const Types& types, const Leaf& part, std::vector<Leaf>& leaves) {
  const Type& type = types.at(part.type);
  if (type.kind == TypeKind::record) {
    for (const Field& field : type.fields) {
      collect(types, {part.offset + field.offset, field.type, part.path + "." + field.name}, leaves);
    }
  } else if (type.kind == TypeKind::array) {
    const std::size_t stride = types.at(type.element).size;
    for (std::size_t i = 0; i < type.count; ++i) {
      collect(types, {part.offset + i * stride, type.element, part.path + "[" + std::to_string(i) + "]"},
              leaves);
    }
  } else {
    leaves.push_back(part);
  }
}

}  // namespace

std::vector<Leaf> leaves_of(const Types& types, TypeId type) {
  std::vector<Leaf> leaves;
  collect(types, {.type = type}, leaves);
  return leaves;
}

bool holds_pointers(const Types& types, TypeId type) {
  return type != no_type && std::ranges::any_of(leaves_of(types, type), [&](const Leaf& leaf) {
           return types.at(leaf.type).kind == TypeKind::pointer;
         });
}

}  // namespace kernhone
