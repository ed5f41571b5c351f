#include "runner/cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernel/tokens.hpp"
#include "runner/cleanliness.hpp"
#include "runner/probe_data.hpp"
#include "runner/roles.hpp"
#include "runner/survey.hpp"
#include "runner/widen.hpp"

namespace kernhone {
namespace {

constexpr double longest_real_run = 3600;
// With fewer outputs than this, one sample of the rounding error may be far too small.
constexpr std::size_t few_outputs = 256;
// Up to these, a launch is still quick to check with 64 times the work.
constexpr double brief_accesses = 1.5e5;
constexpr double brief_run = 1e-4;

// Whether the source may read the extent `variable.axis`, which would then matter even if no index is read.
bool reads_extent(const std::vector<Token>& tokens, std::string_view variable, std::string_view axis) {
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].kind == Token::Kind::directive && tokens[i].text.find(variable) != std::string_view::npos) {
      return true;
    }
    if (tokens[i].text == variable && (tokens[i + 1].text != "." || tokens[i + 2].text == axis)) {
      return true;
    }
  }
  return false;
}

Bytes zeroed_where_same(const std::vector<Lane>& lanes, Bytes bytes, const Bytes& other) {
  for (const Lane& lane : lanes) {
    for (std::size_t i = 0; is_floating(lane.kind) && i < lane.count; ++i) {
      if (same_bits(bytes, other, lane, i)) {
        store_real(bytes, lane, i, 0);
      }
    }
  }
  return bytes;
}

constexpr std::string_view first_step = "the original";

std::string step_name(const Case& each, std::string_view what) {
  return fmt::format("{} on {} ({})", what, each.workload().name, each.source + 1);
}

// The emulator runs threads in one order, so a second run would not show it.
std::string order_of_atomics(const Kernel& kernel, const Case& each) {
  const std::vector<Role> roles = roles_of(kernel, each.workload());
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i].ordered_by_atomics && each.reference->is_output(i)) {
      return fmt::format(
          "atomics set the order of the original's results in `{}`, so they change from run to run",
          each.workload().allocations[i].name);
    }
  }
  return "";
}

}  // namespace

Cases::Cases(Supervised& device, const Job& job, Snapshots& snapshots, const Originals& originals)
    : device_(device), job_(job), snapshots_(snapshots), halves_(originals.halves) {
  for (std::size_t i = 0; i < originals.plain.size(); ++i) {
    plain_.push_back(originals.plain[i].ok ? device.load(originals.plain[i]) : nullptr);
    widened_.push_back(originals.widened[i].ok ? device.load(originals.widened[i]) : nullptr);
  }
}

std::deque<Case>& Cases::all() {
  if (!cases_.empty()) {
    return cases_;
  }
  const auto& [kernel, workloads, folder] = job_.mep;
  std::map<std::size_t, std::size_t> heaviest;
  std::vector<bool> brief;
  const auto weight = [&](std::size_t i) {
    return job_.mep.workloads[i].launches * (job_.mep.workloads[i].seconds + 1e-9);
  };
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    Case& real = cases_.emplace_back(Case{.probe = {workloads[i]},
                                          .source = i,
                                          .depth = workloads[i].launches > 0 ? Depth::quick : Depth::final});
    brief.push_back(!device_.observes() && workloads[i].seconds < brief_run);
    if (device_.observes() && begin(real, "a survey")) {
      Surveyed surveyed(device_, kernel, workloads[i], original(workloads[i]), snapshots_);
      const auto smaller = surveyed.reduced();
      brief.back() = surveyed.accesses() < brief_accesses;
      real.probe.workload = smaller.value_or(workloads[i]);
      real.failure = smaller ? "" : "it is too large to emulate, and no argument makes it smaller";
    }
    std::size_t& chosen = heaviest.try_emplace(workloads[i].instance, i).first->second;
    chosen = weight(i) > weight(chosen) ? i : chosen;
  }
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    const ProbeOptions options{.all = heaviest.at(workloads[i].instance) == i,
                               .slow = !device_.observes() && workloads[i].seconds > slow_run,
                               .brief = brief[i],
                               .checked = device_.observes(),
                               .real = &workloads[i]};
    for (Probe& probe : probes_of(kernel, cases_[i].workload(), options)) {
      probe.seed += i << 32;
      const Depth depth = probe.quick ? Depth::quick : Depth::thorough;
      cases_.push_back({.probe = std::move(probe), .source = i, .depth = depth});
    }
  }
  return cases_;
}

Geometry Cases::reference_geometry(const Workload& workload) const {
  const Kernel& kernel = job_.mep.kernel;
  const Features& uses = kernel.features;
  Geometry geometry = workload.geometry;
  if (uses.atomics || uses.barriers || uses.warp_operations || uses.assembly || uses.shared_memory) {
    return geometry;
  }
  const std::vector<Token> tokens = tokenize(kernel.source);
  const std::array fields = {&Dim3::x, &Dim3::y, &Dim3::z};
  for (std::size_t axis = 0; axis < fields.size(); ++axis) {
    const std::string_view name = std::string_view("xyz").substr(axis, 1);
    if (!uses.thread_axes[axis] && !reads_extent(tokens, "blockDim", name)) {
      geometry.block.*fields[axis] = 1;
    }
    if (!uses.block_axes[axis] && !reads_extent(tokens, "gridDim", name)) {
      geometry.grid.*fields[axis] = 1;
    }
  }
  return geometry;
}

Launch Cases::original_launch(const Arena& arena, const Geometry& geometry) const {
  return launch_in(original(arena.workload()), arena, geometry);
}

Launch Cases::launch_in(const Module& module, const Arena& arena, const Geometry& geometry) const {
  const Workload& workload = arena.workload();
  const Instance& instance = job_.mep.kernel.instances.at(workload.instance);
  return launch_of(module, geometry, arena.relocate(module, workload.arguments), instance.types,
                   instance.slots);
}

Execution Cases::run_original(Arena& arena, const Geometry& geometry) {
  arena.restore(original(arena.workload()));
  return device_.run(std::array{original_launch(arena, geometry)},
                     {.purpose = RunOptions::Purpose::inspect, .buffers = arena.buffers()});
}

// Sizes that no longer fit together can make threads write to one place, and the same one may win each time.
bool Cases::drop_if_it_races(Case& each) {
  const Workload& workload = each.workload();
  const auto halves = halves_.find(workload.instance);
  if (!each.probe.resized || workload.geometry.cooperative || halves == halves_.end() ||
      !std::ranges::all_of(halves->second, &Binary::ok) || !begin(each, "blocks in another order")) {
    return false;
  }
  std::array modules = {device_.load(halves->second.at(0)), device_.load(halves->second.at(1))};
  const auto runs = [&](const Module& half) {
    const std::array launches = {launch_in(half, *each.arena, reference_geometry(workload))};
    return device_.run(launches, {.buffers = each.arena->buffers()}).status == Execution::Status::ok;
  };
  for (int order = 0; order < 2 && each.failure.empty(); ++order) {
    std::swap(modules[0], modules[1]);
    const auto& [first, second] = modules;
    each.arena->restore(*first);
    if (!runs(*first)) {
      return false;
    }
    // Each module has variables of its own.
    for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
      if (workload.allocations[i].global >= 0) {
        each.arena->write(*second, i, each.arena->read(*first, i));
      }
    }
    if (runs(*second) && !each.reference->compare(*second).agrees()) {
      each.failure = "the original's result depends on the order of its blocks";
    }
  }
  return !each.failure.empty();
}

double Cases::time_limit(const Case& each) const {
  const double base = std::max(each.elapsed, cases_[each.source].elapsed);
  return 4 + std::max(5 * base, std::min(100 * base, 20.0));
}

bool Cases::begin(const Case& each, std::string_view what) {
  const std::string step = step_name(each, what);
  device_.begin({step, each.is_real() && !each.tried ? longest_real_run : time_limit(each)});
  return !job_.failed_steps.contains(step);
}

void Cases::make_room(const Case& each) {
  std::size_t used = 0;
  for (const Case& other : cases_) {
    used += other.arena ? other.arena->footprint() : 0;
  }
  // The real cases stay, since they are timed.
  for (auto other = cases_.rbegin(); !other->is_real() && used > device_.info().memory / 4 / job_.jobs;
       ++other) {
    if (other->arena && &*other != &each) {
      used -= other->arena->footprint();
      other->precedents = {};
      other->reference.reset();
      other->arena.reset();
    }
  }
}

bool Cases::prepare(std::size_t index) {
  Case& each = all()[index];
  if (!each.is_real() && (!prepare(each.source) || (each.probe.stands_in && prepare(index - 1)))) {
    return false;
  }
  if (each.failure.empty() && !each.arena) {
    make_room(each);
    build(each);
  }
  if (!each.failure.empty()) {
    each.reference.reset();
    each.arena.reset();
  }
  return each.failure.empty();
}

void Cases::scout() {
  const auto last = std::find_if(all().rbegin(), all().rend(), [&](const Case& each) {
    return job_.failed_steps.contains(step_name(each, first_step));
  });
  if (std::exchange(has_scouted_, true) || last == all().rend()) {
    return;
  }
  for (auto each = last.base(); each != all().end(); ++each) {
    if (!each->is_real() && !each->tried && !each->probe.stands_in && prepare(each->source) &&
        begin(*each, first_step)) {
      run_original(*arena_for(*each), reference_geometry(each->workload()));
    }
  }
}

std::string Cases::reasons_against(const Case& each) const {
  if (each.original.status == Execution::Status::unsupported) {
    return each.original.detail;
  }
  if (each.original.status != Execution::Status::ok) {
    return "the original fails: " + each.original.detail;
  }
  if (const auto overrun = each.arena->overrun()) {
    return "the original fails: " + *overrun;
  }
  const std::vector<Finding>& known = cases_[each.source].original.findings;
  // Threads that stored one value to one place may no longer agree.
  if (each.probe.data == Probe::Data::other_indices) {
    return new_finding(each.original.findings, known).value_or("");
  }
  for (const Finding& finding : each.original.findings) {
    if (std::ranges::count(known, finding.kind, &Finding::kind) == 0) {
      return finding.message;
    }
  }
  return "";
}

// Tables of indices can take gigabytes, and most probes leave them alone.
std::unique_ptr<Arena> Cases::arena_for(const Case& each) {
  const Workload& workload = each.workload();
  const Types& types = job_.mep.kernel.instances.at(workload.instance).types;
  const Case& real = cases_[each.source];
  const auto is_output = [&](std::size_t i) { return !each.is_real() && real.reference->is_output(i); };
  const auto contents = [&](std::size_t i) {
    return probe_contents(types, each.probe, i,
                          snapshots_.read(workload.allocations[i].before, workload.allocations[i].size),
                          is_output(i));
  };
  const auto lender = [&](std::size_t i) {
    const bool is_same = !each.is_real() &&
                         workload.allocations[i].size == real.workload().allocations[i].size &&
                         keeps_contents(types, each.probe, i, is_output(i));
    return is_same ? real.arena.get() : nullptr;
  };
  return std::make_unique<Arena>(
      device_, workload, contents,
      each.probe.data == Probe::Data::whole_numbers ? Arena::Layout::numbered : Arena::Layout::padded,
      lender);
}

void Cases::build(Case& each) {
  const Workload& workload = each.workload();
  const Types& types = job_.mep.kernel.instances.at(workload.instance).types;
  if (!begin(each, first_step)) {
    each.failure = "the original crashes, writes out of bounds or does not end";
    return;
  }
  each.arena = arena_for(each);
  each.original = run_original(*each.arena, reference_geometry(workload));
  each.elapsed = device_.elapsed();
  each.tried = true;
  each.failure = reasons_against(each);
  // On a CPU, what lies beyond a red zone is this process's own memory.
  if (!each.is_real() && device_.info().is_cpu && each.arena->overrun()) {
    throw FailedStep{step_name(each, first_step)};
  }
  if (!each.failure.empty()) {
    return;
  }
  each.reference = std::make_unique<Reference>(*each.arena, types, original(workload));
  if (each.is_real() && each.reference->changed() == 0 && begin(each, "blanked outputs")) {
    blank_rewritten_values(each);
  }
  if (device_.observes() && job_.mep.kernel.features.atomics) {
    each.failure = order_of_atomics(job_.mep.kernel, each);
    if (!each.failure.empty()) {
      return;
    }
  }
  const std::size_t finite = each.reference->telling();
  // Where a formula overflows depends on its order, which a variant may change.
  if ((each.probe.data == Probe::Data::tiny || each.probe.data == Probe::Data::huge) &&
      finite < each.reference->changed()) {
    each.failure = "the original overflows";
    return;
  }
  if (each.probe.data == Probe::Data::spiked && finite < each.reference->changed()) {
    each.failure = "the original overflows too";
    return;
  }
  if (finite > 0) {
    learn_rounding(each);
  }
  each.reference->apply(job_.accuracy);
  if (!each.is_real() && each.failure.empty()) {
    each.reference->excuse_unstable_values();
    each.failure = each.reference->telling() > finite / 2 ? "" : "the original gives no stable result";
  }
}

// A launch that repeats the last one finds its results already there, so they would look like inputs. The
// case starts from zero wherever the original then makes the same value again.
void Cases::blank_rewritten_values(Case& each) {
  const Workload& workload = each.workload();
  const Types& types = job_.mep.kernel.instances.at(workload.instance).types;
  const Module& module = original(workload);
  const auto runs_on = [&](const Arena& arena) {
    const std::array launches = {original_launch(arena, reference_geometry(workload))};
    return device_.run(launches, {.buffers = arena.buffers()}).status == Execution::Status::ok;
  };
  auto blanked = std::make_unique<Arena>(device_, workload, [&](std::size_t i) {
    const std::vector<Lane> lanes = lanes_of(types, workload.allocations[i]);
    const Bytes initial = each.arena->initial(i);
    each.arena->restore(module);
    each.arena->write(module, i, zeroed_where_same(lanes, initial, initial));
    return runs_on(*each.arena) ? zeroed_where_same(lanes, initial, each.arena->read(module, i)) : initial;
  });
  Execution run = run_original(*blanked, reference_geometry(workload));
  bool same = run.status == Execution::Status::ok;
  for (std::size_t i = 0; same && i < workload.allocations.size(); ++i) {
    same = blanked->read(module, i) == each.arena->initial(i);
  }
  if (same) {
    each.reference = std::make_unique<Reference>(*blanked, types, module);
    each.arena = std::move(blanked);
    // What it touched is recorded by address.
    each.original = std::move(run);
  }
}

void Cases::learn_rounding(Case& each) {
  const Workload& workload = each.workload();
  const Module& module = original(workload);
  const Geometry geometry = reference_geometry(workload);
  const bool slow = each.elapsed > slow_run;
  if (!device_.observes() && (!slow || job_.mep.kernel.features.atomics)) {
    run_original(*each.arena, geometry);
    if (!each.reference->learn(module)) {
      each.failure =
          "the original's integer results change from run to run, as they do when atomics set their order";
      return;
    }
  }
  if (!each.reference->has_reals() || job_.accuracy.exact) {
    return;
  }
  const bool widened = learn_from_wider(each);
  const bool few = each.reference->changed() < few_outputs;
  // Whole numbers tie in comparisons, and nudging them would change which way those go.
  if (each.probe.data == Probe::Data::whole_numbers) {
    each.reference->assume_coarsest_rounding();
    return;
  }
  const int nudges = static_cast<int>(!widened) + (few && !slow ? 2 : 0);
  for (int i = 0; i < nudges && begin(each, "nudged data"); ++i) {
    each.arena->restore(module);
    each.reference->nudge(module, i);
    const std::array launches = {original_launch(*each.arena, geometry)};
    if (device_.run(launches, {.buffers = each.arena->buffers()}).status == Execution::Status::ok) {
      each.reference->learn(module);
    }
  }
}

bool Cases::learn_from_wider(Case& each) {
  const Workload& workload = each.workload();
  const Instance& instance = job_.mep.kernel.instances.at(workload.instance);
  const Module* module = widened_.at(workload.instance).get();
  if (module == nullptr || workload.needs_addresses || !begin(each, "double precision")) {
    return false;
  }
  Arena wide(device_, widened(instance, workload), [&](std::size_t i) {
    return widened(instance.types, workload.allocations[i], each.arena->initial(i));
  });
  wide.restore(*module);
  const std::array launches = {widened_launch(instance, *module, wide, reference_geometry(workload))};
  if (device_.run(launches, {.buffers = wide.buffers()}).status != Execution::Status::ok) {
    return false;
  }
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    if (each.reference->is_output(i)) {
      each.reference->learn_from_wider(i, wide.read(*module, i));
    }
  }
  return true;
}

}  // namespace kernhone
