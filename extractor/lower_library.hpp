#pragma once

#include "extractor/clang.hpp"
#include "extractor/host_code.hpp"

namespace kernhone::lowering {

// An initialiser list would copy each subtree.
template <class... Children>
HostNode node(HostNode::Kind kind, std::string text, Children... children) {
  HostNode result{kind, std::move(text)};
  (result.children.push_back(std::move(children)), ...);
  return result;
}

inline HostNode number(std::int64_t value) { return {.kind = HostNode::Kind::integer, .integer = value}; }
inline HostNode load(HostNode address) { return node(HostNode::Kind::load, "", std::move(address)); }
inline HostNode field(HostNode base, std::string_view name) {
  return node(HostNode::Kind::part, fmt::format(".{};", name), std::move(base));
}

HostNode with_type(HostNode result, clang::QualType type, const clang::ASTContext& context);

// A record with the fields x, y, z and w.
HostNode vector_of(std::vector<HostNode> components);

using Lower = std::function<HostNode(const clang::Stmt*)>;

// What a call into a system header does, as far as launches care. The object comes first in `arguments`.
HostNode lower_library_call(const clang::CallExpr& call, std::vector<HostNode> arguments, const Lower& lower);

}  // namespace kernhone::lowering
