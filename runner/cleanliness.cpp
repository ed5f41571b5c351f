#include "runner/cleanliness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

bool holds(const Span& outer, const Span& inner) {
  return inner.size == 0 || (outer.address <= inner.address && inner.end() <= outer.end());
}

std::size_t buffer_of(const Workload& workload, std::size_t allocation) {
  return std::ranges::count_if(std::span(workload.allocations).first(allocation),
                               [](const Allocation& each) { return each.global < 0; });
}

std::optional<std::string> stray_store(const Case& each, const Variant& variant, const Execution& run) {
  // Adding 0 atomically disturbs nobody, and the device does not tell it from a plain store.
  if (std::ranges::any_of(tokenize(variant.code),
                          [](const Token& token) { return token.text.starts_with("atomic"); })) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < each.original.touched.size(); ++i) {
    if (!holds(each.original.touched[i].written, run.touched.at(i).written)) {
      return fmt::format("it stores to bytes of `{}` that the original leaves alone",
                         each.arena->buffers()[i].name);
    }
  }
  return std::nullopt;
}

std::optional<std::string> uncovered_access(const Case& each, const Plan& plan, const Execution& run) {
  const Workload& workload = each.workload();
  std::map<std::pair<std::size_t, std::size_t>, Plan::Claim> hulls;
  for (const Plan::Claim& claim : plan.claims()) {
    Plan::Claim& hull = hulls.try_emplace({claim.allocation, claim.other}, claim).first->second;
    hull.begin = std::min(hull.begin, claim.begin);
    hull.end = std::max(hull.end, claim.end);
  }
  for (const auto& [pair, hull] : hulls) {
    const auto is_plain = [&](std::size_t i) {
      return workload.allocations[i].global < 0 &&
             std::ranges::count(workload.pointers, i, &Pointer::allocation) == 1;
    };
    if (!is_plain(hull.allocation) || !is_plain(hull.other)) {
      continue;
    }
    const Buffer& buffer = each.arena->buffers()[buffer_of(workload, hull.allocation)];
    const Execution::Touched& own = run.touched.at(buffer_of(workload, hull.allocation));
    const bool other_written = run.touched.at(buffer_of(workload, hull.other)).written.size > 0;
    const Span claimed{buffer.span.address + hull.begin,
                       static_cast<std::size_t>(std::max<std::int64_t>(hull.end - hull.begin, 0))};
    if (!holds(claimed, own.written) || (other_written && !holds(claimed, own.read))) {
      return fmt::format("its `disjoint` guard covers {} bytes of `{}`, but it touches bytes outside those",
                         claimed.size, buffer.name);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> uncleanness(const Case& each, const Variant& variant, const Plan& plan,
                                       const Execution& run, const std::vector<Finding>& allowed) {
  for (const Finding& finding : run.findings) {
    if (std::ranges::none_of(allowed, [&](const Finding& known) {
          return known.kind == finding.kind && known.memory == finding.memory;
        })) {
      return finding.message;
    }
  }
  if (run.touched.empty()) {
    return std::nullopt;
  }
  const auto stray = stray_store(each, variant, run);
  return stray ? stray : uncovered_access(each, plan, run);
}

std::vector<std::string> overlap_assumptions(const Case& each, const Plan& plan) {
  const std::vector<Allocation>& allocations = each.workload().allocations;
  const std::vector<Plan::Claim> claims = plan.claims();
  std::vector<std::string> sentences;
  for (std::size_t i = 0; i < allocations.size(); ++i) {
    std::vector<std::string> others;
    for (std::size_t other = 0; other < allocations.size() && each.reference->is_output(i); ++other) {
      const bool guarded = std::ranges::any_of(
          claims, [&](const Plan::Claim& claim) { return claim.allocation == i && claim.other == other; });
      const bool told = other < i && each.reference->is_output(other);
      if (other != i && !guarded && !told && allocations[other].global < 0) {
        others.push_back("`" + allocations[other].name + "`");
      }
    }
    if (!others.empty()) {
      sentences.push_back(
          fmt::format("Assumption: `{}` does not overlap {}. No guard tests this, and it was not tried "
                      "with an overlap that the application did not show.",
                      allocations[i].name, join(others, ", ")));
    }
  }
  return sentences;
}

}  // namespace kernhone
