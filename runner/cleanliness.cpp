#include "runner/cleanliness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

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

bool is_race(const Finding& finding) {
  return finding.kind == Finding::Kind::race_in_block || finding.kind == Finding::Kind::race_between_blocks;
}

// Writers that agree do no harm, however a variant groups them into blocks.
bool excuses(const Finding& known, const Finding& found) {
  return known.memory == found.memory &&
         (found.same_value ? is_race(known) : known.kind == found.kind && !known.same_value);
}

// The parts of `spans` that are in none of `others`. All are in order.
std::vector<Span> without(const std::vector<Span>& spans, const std::vector<Span>& others) {
  std::vector<Span> rest;
  for (const Span& span : spans) {
    Address from = span.address;
    for (auto other = std::ranges::upper_bound(others, from, {}, &Span::end);
         other != others.end() && other->address < span.end(); from = other++->end()) {
      if (from < other->address) {
        rest.push_back({from, other->address - from});
      }
    }
    if (from < span.end()) {
      rest.push_back({from, span.end() - from});
    }
  }
  return rest;
}

// Unlike the padding in a record, which a copy of the record takes along.
bool holds_a_value(const std::vector<Lane>& lanes, std::size_t offset) {
  return std::ranges::any_of(lanes, [&](const Lane& lane) {
    const std::size_t from_start = offset - lane.offset;
    const std::size_t index = lane.count > 1 ? from_start / lane.stride : 0;
    return offset >= lane.offset && index < lane.count && offset - lane.at(index) < lane.size;
  });
}

// Storing back what was there loses another stream's write. Adding 0 atomically disturbs nobody.
std::optional<std::string> stray_store(const Case& each, const Types& types, const Execution& run) {
  const Workload& workload = each.workload();
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    if (workload.allocations[i].global >= 0) {
      continue;
    }
    const std::size_t buffer = buffer_of(workload, i);
    const Execution::Touched& original = each.original.touched.at(buffer);
    // Other data would have sent the original to a histogram's empty bins, so those are nobody else's.
    if (original.scatters) {
      continue;
    }
    const std::vector<Lane> lanes = lanes_of(types, workload.allocations[i]);
    const Address base = each.arena->buffers()[buffer].span.address;
    for (const Span& span :
         without(without(run.touched.at(buffer).stored, original.stored), original.updated)) {
      for (std::size_t offset = span.address - base; offset < span.end() - base; ++offset) {
        if (holds_a_value(lanes, offset)) {
          return fmt::format("it stores to bytes of `{}` that the original leaves alone, first at byte {}",
                             workload.allocations[i].name, offset);
        }
      }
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

std::optional<std::string> new_finding(std::span<const Finding> found, std::span<const Finding> originals) {
  for (const Finding& finding : found) {
    if (std::ranges::none_of(originals, [&](const Finding& known) { return excuses(known, finding); })) {
      return finding.message;
    }
  }
  return std::nullopt;
}

void tell_findings(std::span<const Finding> excused, Evidence& evidence) {
  const bool races = std::ranges::any_of(excused, is_race);
  const bool reads = std::ranges::count(excused, Finding::Kind::uninitialised_read, &Finding::kind) > 0;
  const char* others =
      races ? (reads ? "" : " or uninitialised read") : (reads ? " or race" : ", race or uninitialised read");
  evidence.checks.push_back(fmt::format("emulator: no access out of bounds{}", others));
  std::set<std::string> told;
  for (const Finding& finding : excused) {
    const std::string fault = finding.same_value ? "races that store the same value"
                              : is_race(finding) ? "races"
                              : finding.kind == Finding::Kind::uninitialised_read ? "uninitialised reads"
                                                                                  : "divergent barriers";
    const std::string what =
        finding.memory.empty() ? fault : fmt::format("{} in `{}`", fault, finding.memory);
    if (told.insert(what).second) {
      evidence.checks_missing.push_back(
          fmt::format("{}, which are excused as the original has them too: {}", what, finding.message));
    }
  }
}

std::optional<std::string> stray_access(const Case& each, const Kernel& kernel, const Plan& plan,
                                        const Execution& run) {
  const auto stray = stray_store(each, kernel.instances.at(each.workload().instance).types, run);
  // Where the sizes were cut down, those indices lead beyond them.
  return stray || each.probe.data == Probe::Data::other_indices ? stray : uncovered_access(each, plan, run);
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
