#include "extractor/lower_library.hpp"

#include "extractor/needs.hpp"

namespace kernhone::lowering {
namespace {

using llvm::dyn_cast;
using Kind = HostNode::Kind;
using Nodes = std::vector<HostNode>;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// Sizes are so often those of a std::vector that its size is followed.
std::optional<HostNode> container_call(const clang::CXXMethodDecl& method, Nodes& arguments) {
  const std::string_view name = name_of(method);
  if (name_of(*method.getParent()) != "vector" || !method.isInstance()) {
    return std::nullopt;
  }
  if (name == "size") {
    return load(field(std::move(arguments[0]), "size"));
  }
  if (is_one_of(name, {"resize", "assign"}) && method.getParamDecl(0)->getType()->isIntegerType()) {
    return node(Kind::store, "", field(std::move(arguments[0]), "size"), std::move(arguments[1]));
  }
  const bool keeps_size = is_one_of(name, {"", "at", "back", "begin", "data", "end", "front", "reserve"});
  return keeps_size ? std::optional(HostNode{.children = std::move(arguments)}) : std::nullopt;
}

std::optional<HostNode> library_call(const clang::CallExpr& call, Nodes& arguments, const Lower& lower) {
  const std::string name(name_of(*call.getDirectCallee()));
  const std::size_t count = arguments.size();
  if (count >= 2 && is_one_of(name, {"cudaMalloc", "cudaMallocManaged", "cudaMallocAsync", "cudaMallocHost",
                                     "cudaHostAlloc"})) {
    return node(Kind::allocate, "", std::move(arguments[0]), std::move(arguments[1]));
  }
  if (count >= 3 && name.starts_with("cudaMemcpyToSymbol")) {
    const clang::Expr* source = call.getArg(1)->IgnoreParenCasts();
    const bool from_start = count == 3 || (arguments[3].kind == Kind::integer && arguments[3].integer == 0);
    HostNode value = load(source->getType()->isArrayType() ? lower(source) : std::move(arguments[1]));
    return node(Kind::operation, ",",
                node(Kind::store, "", lower(call.getArg(0)->IgnoreParenCasts()),
                     from_start ? std::move(value) : HostNode()),
                number(0));
  }
  if (is_one_of(name, {"getenv", "getopt", "getopt_long"})) {
    // What they return with no arguments and no environment is kept under their names.
    return load(node(Kind::variable, name + ";"));
  }
  if (is_one_of(name, {"malloc", "calloc"})) {
    return node(Kind::part, "[0]", HostNode{Kind::fresh});
  }
  if (count == 1 && is_one_of(name, {"move", "forward", "addressof"})) {
    return std::move(arguments[0]);
  }
  if (count == 2 && name == "swap") {
    return HostNode{Kind::swap, "", std::move(arguments)};
  }
  if (name.starts_with("make_") && count > 0 && call.getArg(0)->isPRValue()) {
    return vector_of(std::move(arguments));
  }
  if (!is_maths_function(name) && !is_one_of(name, {"min", "max", "abs"})) {
    return std::nullopt;
  }
  for (unsigned i = 0; i < count; ++i) {
    arguments[i] = call.getArg(i)->isGLValue() ? load(std::move(arguments[i])) : std::move(arguments[i]);
  }
  HostNode result = with_type(
      {Kind::operation, name.substr(0, name.size() - (name.ends_with('f') ? 1 : 0)), std::move(arguments)},
      call.getType(), call.getDirectCallee()->getASTContext());
  return call.isGLValue() ? node(Kind::fresh, "", std::move(result)) : result;
}

// It may write through each pointer or reference that is not const. Calls of the CUDA runtime succeed.
HostNode opaque_call(const clang::CallExpr& call, Nodes arguments) {
  const std::size_t objects = arguments.size() - call.getNumArgs();
  const auto* method = dyn_cast<clang::CXXMethodDecl>(call.getDirectCallee());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const clang::Expr* argument = i < objects ? nullptr : call.getArg(static_cast<unsigned>(i - objects));
    const clang::QualType target = argument == nullptr     ? clang::QualType()
                                   : argument->isGLValue() ? argument->getType()
                                                           : argument->getType()->getPointeeType();
    if (argument == nullptr ? method == nullptr || !method->isConst()
                            : !target.isNull() && !target.isConstQualified()) {
      arguments[i] = node(Kind::forget, "", std::move(arguments[i]));
    }
  }
  HostNode effects{.children = std::move(arguments)};
  const clang::TagDecl* result = call.getType()->getAsTagDecl();
  return result != nullptr && name_of(*result) == "cudaError"
             ? node(Kind::operation, ",", std::move(effects), number(0))
             : effects;
}

}  // namespace

HostNode with_type(HostNode result, clang::QualType type, const clang::ASTContext& context) {
  if (!type->isDependentType() && (type->isIntegralOrEnumerationType() || type->isRealFloatingType())) {
    result.type = {type->isBooleanType() ? 1 : static_cast<int>(context.getTypeSize(type)),
                   type->isRealFloatingType(), type->isSignedIntegerOrEnumerationType()};
  }
  return result;
}

HostNode vector_of(Nodes components) {
  HostNode result{Kind::record};
  for (std::size_t i = 0; i < components.size() && i < 4; ++i) {
    result.children.push_back(field(std::move(components[i]), std::string_view("xyzw").substr(i, 1)));
  }
  return result;
}

HostNode lower_library_call(const clang::CallExpr& call, Nodes arguments, const Lower& lower) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(call.getDirectCallee());
  auto known = method != nullptr ? container_call(*method, arguments) : library_call(call, arguments, lower);
  return known ? std::move(*known) : opaque_call(call, std::move(arguments));
}

}  // namespace kernhone::lowering
