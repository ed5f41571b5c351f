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

// Whether a byte that one side writes is touched by the other, whose memory lies `shift` further on.
bool interfere(const Execution::Touched& a, const Execution::Touched& b, Address shift) {
  const auto meet = [&](const std::vector<Span>& ours, const std::vector<Span>& theirs) {
    return std::ranges::any_of(ours, [&](const Span& span) {
      const auto next = std::ranges::upper_bound(theirs, span.address + shift, {}, &Span::end);
      return next != theirs.end() && next->address < span.end() + shift;
    });
  };
  for (const auto* ours : {&a.loaded, &a.stored, &a.updated}) {
    if (meet(*ours, b.stored) || meet(*ours, b.updated) || (ours != &a.loaded && meet(*ours, b.loaded))) {
      return true;
    }
  }
  return false;
}

bool mentions(const Expression& expression, const std::string& name) {
  return std::ranges::count(names_in(expression), name) > 0;
}

bool says_disjoint(const Expression& guard, const std::string& a, const std::string& b) {
  if (guard.kind == Expression::Kind::binary && guard.text == "&&") {
    return says_disjoint(guard.operands[0], a, b) || says_disjoint(guard.operands[1], a, b);
  }
  return guard.kind == Expression::Kind::call && guard.text == "disjoint" && mentions(guard, a) &&
         mentions(guard, b);
}

// Tests one launch's `__restrict__` parameters against the arguments that a case gives it.
class Aliasing {
 public:
  Aliasing(Device& device, const Case& each, const Kernel& kernel, const Variant& variant,
           const Plan::Ready& ready, const Restrictions& restrictions, std::size_t launch)
      : device_(device),
        case_(each),
        kernel_(kernel),
        variant_(variant),
        ready_(ready),
        restrictions_(restrictions),
        earlier_(std::span(ready.launches).first(launch)),
        launch_(ready.launches[launch]),
        arguments_(plan_of(kernel, variant).at(launch_.entry).arguments) {}

  std::optional<std::string> fault() const {
    for (const PointerParameter& pointer : restrictions_.variant) {
      if (!is_ours(pointer) || !pointer.restricted || original_promises(pointer)) {
        continue;
      }
      const auto buffer = std::ranges::find_if(
          ready_.buffers, [&](const Buffer& each) { return holds(each.span, {address_of(pointer), 1}); });
      if (buffer != ready_.buffers.end() &&
          (device_.observes() ? is_seen_shared(pointer, buffer - ready_.buffers.begin())
                              : has_twin(pointer, *buffer))) {
        return fmt::format(
            "`{}` is `__restrict__` in the variant and not in the original, but the launch reaches the same "
            "written memory through another pointer; remove `__restrict__`, or exclude the overlap with "
            "`when disjoint(...)`",
            print(arguments_.at(pointer.index)));
      }
    }
    return std::nullopt;
  }

 private:
  bool is_ours(const PointerParameter& pointer) const {
    return pointer.entry == launch_.entry && pointer.index < launch_.arguments.size();
  }
  Address address_of(const PointerParameter& pointer) const {
    return load<Address>(launch_.arguments.at(pointer.index).data());
  }

  // About this argument, or about another that is the same pointer.
  bool original_promises(const PointerParameter& pointer) const {
    const Workload& workload = case_.workload();
    const Bytes arguments = case_.arena->relocate(*launch_.module, workload.arguments);
    const bool all = std::ranges::count(kernel_.flags.options, "--restrict") > 0;
    return std::ranges::any_of(restrictions_.original, [&](const PointerParameter& theirs) {
      const Slot& slot = kernel_.instances.at(workload.instance).slots.at(theirs.index);
      return (all || theirs.restricted) &&
             (load<Address>(&arguments.at(slot.offset)) == address_of(pointer) ||
              mentions(arguments_.at(pointer.index), kernel_.parameters.at(theirs.index).name));
    });
  }

  // All that a device which sees no accesses can tell. Two pointers into one allocation are often two arrays.
  bool has_twin(const PointerParameter& pointer, const Buffer& buffer) const {
    const std::vector<Allocation>& allocations = case_.workload().allocations;
    bool is_output = false;
    for (std::size_t i = 0; i < allocations.size(); ++i) {
      is_output = is_output || (case_.arena->address(*launch_.module, i) == buffer.span.address &&
                                case_.reference->is_output(i));
    }
    return is_output && std::ranges::any_of(restrictions_.variant, [&](const PointerParameter& other) {
             const auto separates = [&](const Expression& guard) {
               return says_disjoint(guard, print(arguments_.at(pointer.index)),
                                    print(arguments_.at(other.index)));
             };
             return is_ours(other) && other.index != pointer.index &&
                    address_of(other) == address_of(pointer) && !(pointer.to_const && other.to_const) &&
                    std::ranges::none_of(variant_.guards, separates);
           });
  }

  bool has_another_way(const PointerParameter& pointer, const Span& span) const {
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
      const Bytes& argument = launch_.arguments[i];
      for (std::size_t at = 0; i != pointer.index && at + sizeof(Address) <= argument.size();
           at += sizeof(Address)) {
        if (holds(span, {load<Address>(&argument[at]), 1})) {
          return true;
        }
      }
    }
    return case_.workload().needs_addresses;
  }

  // The pointer gets a copy of its buffer, so that its accesses can be told from all the others.
  bool is_seen_shared(const PointerParameter& pointer, std::size_t buffer) const {
    constexpr std::size_t alignment = 256;
    const Span span = ready_.buffers[buffer].span;
    if (!has_another_way(pointer, span)) {
      return false;
    }
    case_.arena->restore(*launch_.module);
    device_.run(earlier_, {.buffers = ready_.buffers});
    const std::unique_ptr<Memory> memory = device_.allocate(span.size + alignment);
    const Address copy = memory->address() + span.address % alignment;
    device_.copy(copy, span.address, span.size);
    std::vector<Buffer> buffers = ready_.buffers;
    buffers.push_back({"the copy", {copy, span.size}});
    Launch launch = launch_;
    store(launch.arguments[pointer.index].data(), address_of(pointer) + (copy - span.address));
    // A run that fails, as one that compares the two pointers may, still shows what it touched until then.
    const Execution run = device_.run(
        {&launch, 1}, {.purpose = RunOptions::Purpose::inspect, .buffers = buffers, .lists_loads = true});
    return interfere(run.touched.at(buffer), run.touched.back(), copy - span.address);
  }

  Device& device_;
  const Case& case_;
  const Kernel& kernel_;
  const Variant& variant_;
  const Plan::Ready& ready_;
  const Restrictions& restrictions_;
  const std::span<const Launch> earlier_;
  const Launch& launch_;
  const std::vector<Expression> arguments_;
};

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
  return stray ? stray : uncovered_access(each, plan, run);
}

std::optional<std::string> false_restriction(Device& device, const Case& each, const Kernel& kernel,
                                             const Variant& variant, const Plan::Ready& ready,
                                             const Restrictions& restrictions) {
  for (std::size_t i = 0; i < ready.launches.size(); ++i) {
    if (auto fault = Aliasing(device, each, kernel, variant, ready, restrictions, i).fault()) {
      return fault;
    }
  }
  return std::nullopt;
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
