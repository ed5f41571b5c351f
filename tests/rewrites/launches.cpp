#include "tests/rewrites/launches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "devices/backends.hpp"
#include "replay/plan.hpp"

namespace kernhone::rewrites {
namespace {

Bytes contents_of(const Types& types, const Allocation& allocation, const Call& call, bool fractions) {
  Bytes bytes(allocation.size);
  Random random(allocation.address);
  for (const Lane& lane : lanes_of(types, allocation)) {
    for (std::size_t at = 0; at < lane.count; ++at) {
      const double value = random.between(-4, 4);
      if (is_floating(lane.kind)) {
        store_real(bytes, lane, at, fractions ? value : std::round(value));
      } else {
        const auto given = call.contents.find(allocation.name);
        store_integer(bytes, lane, at,
                      given != call.contents.end() ? given->second.at(at) : std::lround(std::abs(value)));
      }
    }
  }
  return bytes;
}

std::string compare(const Types& types, const Allocation& allocation, const Bytes& expected,
                    const Bytes& found, bool exact) {
  for (const Lane& lane : lanes_of(types, allocation)) {
    for (std::size_t at = 0; at < lane.count; ++at) {
      const bool real = is_floating(lane.kind);
      const double want =
          real ? load_real(expected, lane, at) : static_cast<double>(load_integer(expected, lane, at));
      const double have =
          real ? load_real(found, lane, at) : static_cast<double>(load_integer(found, lane, at));
      const bool close = real && !exact && std::abs(want - have) <= 1e-4 * std::max(std::abs(want), 1.0);
      if (want != have && !close && !(std::isnan(want) && std::isnan(have))) {
        return fmt::format("{}[{}] is {}, not {}", allocation.name, at, have, want);
      }
    }
  }
  return "";
}

// Each `disjoint` must cover all that the original touched.
std::string uncovered(const Plan& plan, const Arena& arena, const Execution& original) {
  for (const Plan::Claim& claim : plan.claims()) {
    const Buffer& buffer = arena.buffers().at(claim.allocation);
    for (const Span& span :
         {original.touched.at(claim.allocation).read, original.touched.at(claim.allocation).written}) {
      if (span.size > 0 && (span.address < buffer.span.address + claim.begin ||
                            span.end() > buffer.span.address + claim.end)) {
        return "a guard covers too little of " + buffer.name;
      }
    }
  }
  return "";
}

struct Modules {
  std::unique_ptr<Module> original;
  std::unique_ptr<Module> variant;
};

std::string run_both(Device& device, const Kernel& kernel, const Modules& modules, const Plan& plan,
                     Arena& arena, bool exact) {
  const Workload& workload = arena.workload();
  const Instance& instance = kernel.instances.front();
  arena.restore(*modules.original);
  const Launch launch =
      launch_of(*modules.original, workload.geometry, arena.relocate(*modules.original, workload.arguments),
                instance.types, instance.slots);
  const Execution before = device.run({&launch, 1}, {RunOptions::Purpose::inspect, arena.buffers()});
  if (before.status != Execution::Status::ok || !before.findings.empty()) {
    return "the original is at fault: " +
           (before.findings.empty() ? before.detail : before.findings[0].message);
  }
  std::vector<Bytes> expected;
  for (std::size_t at = 0; at < workload.allocations.size(); ++at) {
    expected.push_back(arena.read(*modules.original, at));
  }
  arena.restore(*modules.variant);
  const Plan::Ready ready = plan.bind(device, *modules.variant, arena);
  const Execution after = device.run(ready.launches, {RunOptions::Purpose::inspect, ready.buffers});
  if (after.status != Execution::Status::ok || !after.findings.empty()) {
    return after.findings.empty() ? after.detail : after.findings[0].message;
  }
  for (std::size_t at = 0; at < workload.allocations.size(); ++at) {
    const Span& allowed = before.touched.at(at).written;
    const Span& written = after.touched.at(at).written;
    if (written.size > 0 && (written.address < allowed.address || written.end() > allowed.end())) {
      return "it stores to a part of " + workload.allocations[at].name + " that the original leaves alone";
    }
    if (std::string found = compare(instance.types, workload.allocations[at], expected[at],
                                    arena.read(*modules.variant, at), exact);
        !found.empty()) {
      return found;
    }
  }
  return uncovered(plan, arena, before);
}

}  // namespace

Workload workload_of(const Kernel& kernel, const Call& call) {
  const Instance& instance = kernel.instances.front();
  Workload workload{.geometry = {call.grid, call.block}};
  Address next = Address{1} << 40;
  for (std::size_t at = 0; at < instance.slots.size(); ++at) {
    const Slot& slot = instance.slots[at];
    workload.arguments.resize(slot.offset + instance.types[slot.type].size);
    for (const Leaf& leaf : leaves_of(instance.types, slot.type)) {
      const std::string name = kernel.parameters[at].name + leaf.path;
      const Type& type = instance.types[leaf.type];
      const Lane lane{.offset = slot.offset + leaf.offset, .count = 1, .size = type.size, .kind = type.kind};
      const double value = call.arguments.at(name);
      if (type.kind == TypeKind::pointer) {
        const auto count = static_cast<std::size_t>(value);
        store(workload.arguments.data() + lane.offset, next);
        workload.pointers.push_back({lane.offset, workload.allocations.size(), 0});
        workload.allocations.push_back({.name = name,
                                        .address = next,
                                        .size = count * instance.types[type.element].size,
                                        .regions = {{0, count, type.element}}});
        next += workload.allocations.back().size;
      } else if (is_floating(type.kind)) {
        store_real(workload.arguments, lane, 0, value);
      } else {
        store_integer(workload.arguments, lane, 0, static_cast<std::int64_t>(value));
      }
    }
  }
  return workload;
}

DeviceInfo large_gpu() { return {.arch = 90, .sms = 132, .shared = std::size_t{227} << 10}; }

std::string difference(const Kernel& kernel, const Proposal& proposal, const Config& config,
                       const std::vector<Call>& calls, bool same_bits) {
  const Backend& backend = backend_named("emulator");
  static const std::unique_ptr<Device> device = backend.open({});
  static std::map<std::string, Binary> originals;
  const Instance& instance = kernel.instances.front();
  const Variant variant = parse_variant(proposal.text);
  if (!originals.contains(kernel.source)) {
    originals[kernel.source] =
        backend.compile(original_program(kernel, instance), device->info(), Compiler::quickest);
  }
  const Binary& original = originals.at(kernel.source);
  const Binary binary =
      backend.compile(variant_program(kernel, instance, variant, config), device->info(), Compiler::quickest);
  if (!original.ok || !binary.ok) {
    return original.log + binary.log;
  }
  const Modules modules{device->load(original), device->load(binary)};
  for (const Call& call : calls) {
    const Workload workload = workload_of(kernel, call);
    const Plan plan(kernel, variant, config, workload, device->info());
    // Only the first call has to pass the guards; the others may fall back on the original.
    if (const auto guard = plan.false_guard()) {
      if (&call == calls.data()) {
        return "this guard is false: " + *guard;
      }
      continue;
    }
    Arena arena(*device, workload, [&](std::size_t at) {
      return contents_of(instance.types, workload.allocations[at], call, same_bits);
    });
    if (const std::string found = run_both(*device, kernel, modules, plan, arena, same_bits);
        !found.empty()) {
      return fmt::format("call {}, {}: {}", &call - calls.data(), config_text(config), found);
    }
  }
  return "";
}

std::vector<Config> extreme_configs(const Proposal& proposal) {
  const Variant variant = parse_variant(proposal.text);
  std::vector<Config> all(1);
  for (const Tunable& tunable : variant.tunables) {
    std::vector<Config> longer;
    for (const Config& config : all) {
      for (const std::int64_t value : tunable.values) {
        longer.emplace_back(config)[tunable.name] = value;
      }
    }
    all = longer;
  }
  const auto allowed = [&](const Config& config) {
    const auto lookup = [&](const std::string& name) { return std::optional(Value{config.at(name)}); };
    return std::ranges::all_of(variant.requirements,
                               [&](const Expression& each) { return evaluate(each, lookup).number != 0; });
  };
  const Config last = *std::find_if(all.rbegin(), all.rend(), allowed);
  return last == all.front() ? std::vector{last} : std::vector{*std::ranges::find_if(all, allowed), last};
}

}  // namespace kernhone::rewrites
