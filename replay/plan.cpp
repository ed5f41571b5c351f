#include "replay/plan.hpp"

#include <algorithm>

#include "kernel/plan_facts.hpp"
#include "replay/argument.hpp"

namespace kernhone {
namespace {

constexpr std::size_t scratch_margin = 4096;

}  // namespace

Plan::Plan(const Kernel& kernel, const Variant& variant, const Config& config, const Workload& workload,
           const DeviceInfo& device)
    : variant_(variant),
      workload_(workload),
      instance_(kernel.instances.at(workload.instance)),
      launches_(plan_of(kernel, variant)),
      integers_(config) {
  const auto& [grid, block, shared, cooperative] = workload.geometry;
  integers_.insert({{"grid.x", grid.x},
                    {"grid.y", grid.y},
                    {"grid.z", grid.z},
                    {"block.x", block.x},
                    {"block.y", block.y},
                    {"block.z", block.z},
                    {"shared", shared}});
  if (kernel.flags.language == Language::opencl) {
    known_facts_ = opencl_facts(kernel, instance_, variant);
    // Its `__local` arguments are passed on as they are.
    launches_.at(0).shared = {Expression::Kind::name, "shared"};
  }
  integers_.merge(device.names());
  integers_.insert(instance_.constants.begin(), instance_.constants.end());
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Slot& slot = instance_.slots.at(i);
    parts_[kernel.parameters[i].name] = slot;
    for (const Leaf& leaf : leaves_of(instance_.types, slot.type)) {
      parts_[kernel.parameters[i].name + leaf.path] = {slot.offset + leaf.offset, leaf.type};
    }
  }
}

Value Plan::value_of(const Expression& expression, const Names& names) const {
  return evaluate(expression, [&](const std::string& name) -> std::optional<Value> {
    if (const auto part = parts_.find(name); part != parts_.end()) {
      const Type& type = instance_.types.at(part->second.type);
      if (!is_integer(type.kind) && type.kind != TypeKind::pointer) {
        return std::nullopt;
      }
      const std::size_t element = type.element == no_type ? 0 : instance_.types.at(type.element).size;
      return Value{load_integer(names.arguments, lane_at(instance_.types, part->second)),
                   type.kind == TypeKind::pointer ? std::max<std::size_t>(element, 1) : 0};
    }
    if (const auto scratch = names.scratch.find(name); scratch != names.scratch.end()) {
      return scratch->second;
    }
    const auto integer = integers_.find(name);
    return integer != integers_.end() ? std::optional(Value{integer->second}) : std::nullopt;
  });
}

std::optional<std::string> Plan::false_guard() const {
  const Names names{workload_.arguments};
  for (const Expression& guard : variant_.guards) {
    if (value_of(guard, names).number == 0) {
      return print(guard);
    }
  }
  // A patch does not test these, so one that depends on the launch has to hold wherever the guards do.
  for (const Expression& requirement : variant_.requirements) {
    if (value_of(requirement, names).number == 0) {
      throw ExpressionError("`require " + print(requirement) +
                            "` is false; what depends on the launch belongs in `when`");
    }
  }
  return std::nullopt;
}

void Plan::collect_claims(const Expression& guard, std::vector<Claim>& claims) const {
  if (guard.kind == Expression::Kind::binary && guard.text == "&&") {
    collect_claims(guard.operands[0], claims);
    collect_claims(guard.operands[1], claims);
  }
  if (guard.kind != Expression::Kind::call || guard.text != "disjoint") {
    return;
  }
  std::vector<Claim> sides;
  for (const std::size_t first : {0, 2}) {
    const Value pointer = value_of(guard.operands[first], {workload_.arguments});
    const std::int64_t count = value_of(guard.operands[first + 1], {workload_.arguments}).number;
    for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
      const std::int64_t offset =
          pointer.number - static_cast<std::int64_t>(workload_.allocations[i].address);
      if (offset >= 0 && offset < static_cast<std::int64_t>(workload_.allocations[i].size)) {
        sides.push_back({i, 0, offset, offset + count * static_cast<std::int64_t>(pointer.element_size)});
      }
    }
  }
  if (sides.size() == 2 && sides[0].allocation != sides[1].allocation) {
    sides[0].other = sides[1].allocation;
    sides[1].other = sides[0].allocation;
    claims.insert(claims.end(), sides.begin(), sides.end());
  }
}

std::vector<Plan::Claim> Plan::claims() const {
  std::vector<Claim> claims;
  for (const Expression& guard : variant_.guards) {
    collect_claims(guard, claims);
  }
  return claims;
}

Bytes Plan::argument(const Expression& expression, std::uint32_t fact, const Names& names) const {
  Bytes bytes(fact / 16);
  const auto part = expression.kind == Expression::Kind::name ? parts_.find(expression.text) : parts_.end();
  const Lane from = part != parts_.end() ? lane_at(instance_.types, part->second) : computed_lane();
  store_argument(bytes, lane_of_fact(fact), expression, names.arguments, from,
                 [&] { return value_of(expression, names).number; });
  return bytes;
}

std::optional<Geometry> Plan::geometry_of(const PlannedLaunch& launch, const Names& names) const {
  std::optional<Geometry> geometry =
      planned_geometry(launch, [&](const Expression& axis) { return value_of(axis, names).number; });
  if (geometry) {
    geometry->cooperative = workload_.geometry.cooperative;
  }
  return geometry;
}

std::vector<Geometry> Plan::geometries() const {
  std::vector<Geometry> geometries;
  for (const PlannedLaunch& launch : launches_) {
    if (const auto geometry = geometry_of(launch, {workload_.arguments})) {
      geometries.push_back(*geometry);
    }
  }
  return geometries;
}

std::vector<std::uint32_t> Plan::facts_in(Device& device, const Module& module) const {
  const Span table = module.global(instance_.globals.size());
  std::vector<std::uint32_t> facts(table.size / sizeof(std::uint32_t));
  device.read(facts.data(), table.address, table.size);
  return facts;
}

Plan::Ready Plan::bind(Device& device, const Module& module, const Arena& arena) const {
  const std::vector<std::uint32_t> facts = known_facts_ ? *known_facts_ : facts_in(device, module);
  std::size_t next_fact = 0;

  Ready ready{.buffers = arena.buffers()};
  Names names{arena.relocate(module, workload_.arguments)};
  for (const Scratch& scratch : variant_.scratch) {
    const std::size_t element = facts.at(next_fact++);
    const auto count =
        static_cast<std::size_t>(std::max<std::int64_t>(value_of(scratch.count, names).number, 0));
    if (count > device.info().memory / 4 / element) {
      throw ExpressionError("the scratch buffer `" + scratch.name +
                            "` would take over a quarter of the device's memory");
    }
    const Address address =
        ready.scratch.emplace_back(device.allocate(count * element + scratch_margin))->address();
    // NaNs, so that relying on what was there before gives a wrong result.
    device.fill(address, 0xFF, count * element + scratch_margin);
    ready.buffers.push_back({scratch.name, {address, count * element}, false});
    names.scratch[scratch.name] = {static_cast<std::int64_t>(address), element};
  }
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    Launch launch{.module = &module, .entry = i};
    for (const Expression& expression : launches_[i].arguments) {
      launch.arguments.push_back(argument(expression, facts.at(next_fact++), names));
    }
    if (const auto geometry = geometry_of(launches_[i], names)) {
      launch.geometry = *geometry;
      ready.launches.push_back(std::move(launch));
    }
  }
  return ready;
}

}  // namespace kernhone
