#include "mep/integrity.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "support/compression.hpp"

namespace kernhone {
namespace {

constexpr std::size_t largest_allocation = std::size_t{1} << 40;

template <class Items>
bool indexes(int index, const Items& items) {
  return index >= 0 && static_cast<std::size_t>(index) < items.size();
}

bool fits(std::size_t offset, std::size_t size, std::size_t room) {
  return offset <= room && size <= room - offset;
}

bool fits(const TextRange& range, const std::string& text) {
  return range.begin <= range.end && range.end <= text.size();
}

// `sound` marks the types that are known to be so, and only those may be parts of this one.
bool is_sound(const Type& type, const Types& types, const std::vector<bool>& sound) {
  const auto is_part = [&](TypeId part) { return indexes(part, types) && sound[part]; };
  switch (type.kind) {
    case TypeKind::opaque:
      return true;
    case TypeKind::boolean:
    case TypeKind::signed_integer:
    case TypeKind::unsigned_integer:
      return std::has_single_bit(type.size) && type.size <= 8;
    case TypeKind::floating:
      return type.size == 2 || type.size == 4 || type.size == 8;
    case TypeKind::bfloat:
      return type.size == 2;
    case TypeKind::pointer:
      return type.size == sizeof(Address) && (type.element == no_type || indexes(type.element, types));
    case TypeKind::array:
      return is_part(type.element) &&
             type.count <= type.size / std::max<std::size_t>(types[type.element].size, 1);
    case TypeKind::record:
      return std::ranges::all_of(type.fields, [&](const Field& field) {
        return is_part(field.type) && fits(field.offset, types[field.type].size, type.size);
      });
  }
  return false;
}

// A type that holds itself never becomes sound.
bool are_sound(const Types& types) {
  std::vector<bool> sound(types.size());
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t i = types.size(); i-- > 0;) {
      if (!sound[i] && types[i].size <= largest_allocation && is_sound(types[i], types, sound)) {
        sound[i] = true;
        grew = true;
      }
    }
  }
  return std::ranges::count(sound, false) == 0;
}

bool is_sound(const Instance& instance, const Kernel& kernel) {
  const auto is_type = [&](TypeId type) { return indexes(type, instance.types); };
  return are_sound(instance.types) && instance.slots.size() == kernel.parameters.size() &&
         std::ranges::all_of(instance.slots, is_type, &Slot::type) &&
         std::ranges::all_of(instance.globals, is_type, &Global::type);
}

bool is_sound(const Node& node, const Body& body) {
  return (node.variable == -1 || indexes(node.variable, body.variables)) &&
         (!node.range || fits(*node.range, body.text)) &&
         std::ranges::all_of(node.children, [&](const Node& child) { return is_sound(child, body); });
}

bool is_snapshot_name(std::string_view name) {
  const std::size_t digits = name.find_first_not_of("0123456789abcdef");
  return digits == name.npos || name.substr(digits) == compressed_ending;
}

bool is_sound(const Allocation& allocation, const Instance& instance) {
  std::size_t done = 0;
  for (const auto& [offset, count, type] : allocation.regions) {
    const std::size_t size = indexes(type, instance.types) ? instance.types[type].size : 0;
    if (size == 0 || offset < done || offset > allocation.size || count > (allocation.size - offset) / size) {
      return false;
    }
    done = offset + count * size;
  }
  const bool is_placed = allocation.global == -1 || indexes(allocation.global, instance.globals);
  return is_placed && allocation.size <= largest_allocation &&
         fits(allocation.address, allocation.size, std::numeric_limits<Address>::max()) &&
         is_snapshot_name(allocation.before) && is_snapshot_name(allocation.after);
}

std::optional<std::string> flaw_of(const Workload& workload, const Instance& instance) {
  if (workload.geometry.grid.volume() == 0 || workload.geometry.block.volume() == 0 ||
      workload.launches < 0) {
    return "the geometry or number of launches";
  }
  for (const Slot& slot : instance.slots) {
    if (!fits(slot.offset, instance.types[slot.type].size, workload.arguments.size())) {
      return "the arguments";
    }
  }
  for (const auto& [at, allocation, offset] : workload.pointers) {
    if (!fits(at, sizeof(Address), workload.arguments.size()) || allocation >= workload.allocations.size() ||
        offset > workload.allocations[allocation].size) {
      return "a pointer";
    }
  }
  for (const Allocation& allocation : workload.allocations) {
    if (!is_sound(allocation, instance)) {
      return "the allocation `" + allocation.name + "`";
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> flaw_of(const Mep& mep) {
  const Kernel& kernel = mep.kernel;
  if (kernel.functions.empty() || kernel.instances.empty() || mep.workloads.empty()) {
    return "it lacks a function, an instance or a workload";
  }
  const auto is_in_source = [&](const Function& function) {
    return fits(function.extracted, kernel.source) &&
           (!function.call || function.call->preamble <= function.extracted.begin);
  };
  if (!std::ranges::all_of(kernel.functions, is_in_source) || !is_sound(kernel.body.root, kernel.body)) {
    return "its description does not fit the source";
  }
  const auto is_known = [&](int instance) { return instance == -1 || indexes(instance, kernel.instances); };
  if (!std::ranges::all_of(kernel.instances, [&](const Instance& each) { return is_sound(each, kernel); }) ||
      !std::ranges::all_of(kernel.launches, is_known, &LaunchSite::instance)) {
    return "its types or instances do not fit each other";
  }
  for (const Workload& workload : mep.workloads) {
    if (const std::optional<std::string> part = workload.instance < kernel.instances.size()
                                                    ? flaw_of(workload, kernel.instances[workload.instance])
                                                    : "the instance") {
      return *part + " of `" + workload.name + "` cannot be right";
    }
  }
  return std::nullopt;
}

}  // namespace kernhone
