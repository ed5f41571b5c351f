#include "rewrites/rewrites.hpp"

#include <algorithm>

#include "kernel/tokens.hpp"
#include "rewrites/contraction.hpp"
#include "rewrites/printer.hpp"
#include "rewrites/table.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using namespace rewrites;

constexpr std::size_t proposal_limit = 6;
// The analysis compares accesses in pairs.
constexpr std::size_t node_limit = 20000;

struct Rewrite {
  // Where the kernel's inner loop can move into the grid: which of the two frames it is tried on.
  enum class On { written, lifted, both };

  Offer (*apply)(const Analysis&, const Frame&);
  On on = On::lifted;
  bool keeps_statements = false;
};

// Those that can gain the most come first.
constexpr Rewrite table[] = {
    {.apply = tile_regrouped_contraction},
    {.apply = tile_contraction},
    {.apply = privatise_atomics, .on = Rewrite::On::written},
    {.apply = share_loops, .on = Rewrite::On::both},
    {.apply = carry_recurrence},
    {.apply = coarsen},
    {.apply = vectorise},
    {.apply = reshape, .on = Rewrite::On::both, .keeps_statements = true},
};

// The tree shows one side of each #if, and directives cannot tell a parameter from the launch's own names.
bool is_readable(const Kernel& kernel) {
  const auto is_conditional = [](const Token& token) {
    return token.kind == Token::Kind::directive && !contains(token.text, "pragma");
  };
  const auto is_reserved = [](const Parameter& each) {
    return each.name == "grid" || each.name == "block" || each.name == "shared" || each.name == "device";
  };
  return !kernel.body.text.empty() && !kernel.instances.empty() &&
         kernel.body.variables.size() >= kernel.parameters.size() &&
         find_all(kernel.body.root, [](const Node&) { return true; }).size() <= node_limit &&
         std::ranges::none_of(tokenize(kernel.body.text), is_conditional) &&
         std::ranges::none_of(kernel.parameters, is_reserved);
}

void add_loop_traits(const Analysis& analysis, std::set<std::string>& traits) {
  for (const Loop& loop : analysis.flow.loops) {
    const auto independence = independence_of(analysis, loop);
    if (loop.step.mentions("grid.")) {
      traits.insert("grid-stride");
    } else if (independence) {
      traits.insert(independence->accumulators.empty() ? "independent-loop" : "reduction-loop");
    } else if (loop.counted()) {
      traits.insert("serial-loop");
    }
    if (independence && std::ranges::any_of(independence->accumulators, &Accumulator::cell)) {
      traits.insert("sum-in-memory");
    }
    if (loop.counted() && !loop.step.mentions("grid.") && !loop.entry().uniform()) {
      traits.insert("uneven-loop");
    }
  }
}

void add_access_traits(const Analysis& analysis, std::set<std::string>& traits) {
  for (const Access& access : analysis.flow.accesses) {
    const auto strides = [&](const ThreadIndex& index) {
      const auto stride = access.index.coefficient(index.marker);
      return index.axis == 'x' && index.uses_thread && stride && *stride != 0 &&
             !is_contiguous(access, index.marker);
    };
    const auto beside = [&](const Access& other) {
      return other.array == access.array && other.reads && (other.index - access.index).uniform() &&
             other.index != access.index;
    };
    const std::pair<bool, const char*> tags[] = {
        {std::ranges::any_of(analysis.flow.indices, strides), "strided-access"},
        {access.index.mentions("[#"), "indirect-access"},
        {access.reads && std::ranges::any_of(analysis.flow.accesses, beside), "stencil"},
        {is_floating(access.node->type.kind) && access.node->type.size == 8, "double"}};
    for (const auto& [applies, tag] : tags) {
      traits.insert(applies ? tag : "");
    }
  }
}

}  // namespace

std::vector<Proposal> propose_rewrites(const Kernel& kernel, std::span<const Workload> workloads,
                                       const DeviceInfo& device) {
  if (!is_readable(kernel)) {
    return {};
  }
  const Analysis analysis(kernel, workloads, device);
  std::vector<Proposal> proposals;
  const auto attempt = [&](const std::function<Offer()>& rewrite, bool keeps_statements = false) {
    try {
      if (const Offer offer = rewrite()) {
        proposals.emplace_back(*offer).keeps_statements = keeps_statements;
      }
    } catch (const Unprintable&) {
      return;
    }
  };
  const auto frame = frame_of(analysis);
  const auto lifted = frame ? lift_loop(analysis, *frame) : std::nullopt;
  // A few threads that each run a whole nest of loops cannot win, and are slow to time.
  const bool starved = lifted && has_loops(*lifted) && points_of(analysis, *frame) < device.sms * 256.0;
  for (const Rewrite& rewrite : table) {
    if (lifted && rewrite.on != Rewrite::On::written) {
      attempt([&] { return rewrite.apply(analysis, *lifted); });
    }

    if (frame &&
        (!lifted || rewrite.on == Rewrite::On::written || (rewrite.on == Rewrite::On::both && !starved))) {
      attempt([&] { return rewrite.apply(analysis, *frame); }, rewrite.keeps_statements);
    }
  }
  // The last is the plainest, and keeps every bit, so it stays as the one to fall back on.
  if (proposals.size() > proposal_limit) {
    proposals.erase(proposals.begin() + proposal_limit - 1, proposals.end() - 1);
  }
  if (proposals.empty()) {
    attempt([&] { return pad_shared_arrays(analysis); });
    attempt([&] { return polish(analysis); }, true);
  }
  return proposals;
}

std::vector<std::string> traits_of(const Kernel& kernel, std::span<const Workload> workloads) {
  const Features& features = kernel.features;
  std::set<std::string> traits = {features.atomics ? "atomics" : "", features.barriers ? "barriers" : "",
                                  features.shared_memory ? "shared-memory" : "",
                                  features.warp_operations ? "warp-operations" : ""};
  if (is_readable(kernel)) {
    const Analysis analysis(kernel, workloads, {});
    add_loop_traits(analysis, traits);
    add_access_traits(analysis, traits);
    const auto frame = frame_of(analysis);
    const auto lifted = frame ? lift_loop(analysis, *frame) : std::nullopt;
    traits.insert(frame && !has_loops(*frame) ? "elementwise" : "");
    traits.insert(frame && !workloads.empty() && points_of(analysis, *frame) <= 16384 ? "few-threads" : "");
    traits.insert(frame && contraction_of(analysis, lifted.value_or(*frame)) ? "contraction" : "");
  }
  traits.erase("");
  return {traits.begin(), traits.end()};
}

}  // namespace kernhone
