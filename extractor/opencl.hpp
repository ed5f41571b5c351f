#pragma once

#include <array>
#include <optional>

#include "extractor/clang.hpp"

namespace kernhone {

// What OpenCL C's built-in functions mean in CUDA's terms, in which the rest of the extractor thinks.

struct WorkItemQuery {
  // Its value is `threadIdx`, `blockIdx`, `blockDim` or `gridDim`, or else the global index or size.
  enum class Kind { local_id, group_id, local_size, groups, global_id, global_size };

  Kind kind = Kind::local_id;
  // Empty unless it is a constant from 0 to 2.
  std::optional<std::size_t> axis;
};

inline std::optional<WorkItemQuery> work_item_query(const clang::CallExpr& call) {
  constexpr std::array<llvm::StringRef, 6> names = {"get_local_id",   "get_group_id",  "get_local_size",
                                                    "get_num_groups", "get_global_id", "get_global_size"};
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || !callee->getASTContext().getLangOpts().OpenCL || call.getNumArgs() != 1) {
    return std::nullopt;
  }
  const auto* name = std::ranges::find(names, callee->getName());
  if (name == names.end()) {
    return std::nullopt;
  }
  WorkItemQuery query{static_cast<WorkItemQuery::Kind>(name - names.begin())};
  if (const auto axis = call.getArg(0)->getIntegerConstantExpr(callee->getASTContext());
      axis && axis->ult(3)) {
    query.axis = axis->getZExtValue();
  }
  return query;
}

// Whether it depends on which work-item calls it, or on others of its group.
inline bool is_collective_or_positional(const clang::FunctionDecl& function) {
  const std::string name = function.getNameAsString();
  const auto starts_with = [&](const char* prefix) { return name.starts_with(prefix); };
  return function.getASTContext().getLangOpts().OpenCL && !function.hasBody() &&
         (name.ends_with("mem_fence") ||
          std::ranges::any_of(std::array{"get_", "barrier", "work_group_", "sub_group_", "async_work_group_",
                                         "wait_group_events", "atomic_work_item_fence"},
                              starts_with));
}

}  // namespace kernhone
