#include "rewrites/sample.hpp"

#include <algorithm>
#include <cstring>

namespace kernhone::rewrites {

Sample::Sample(const Kernel& kernel, std::span<const Workload> workloads) {
  for (const Workload& workload : workloads) {
    read_arguments(kernel, workload);
  }
  values_.clear();
  const auto heaviest = std::ranges::max_element(workloads, {}, [](const Workload& each) {
    return std::pair(each.launches * each.seconds,
                     each.launches * static_cast<double>(each.geometry.grid.volume()));
  });
  for (const auto& [name, number] :
       kernel.instances.at(workloads.empty() ? 0 : heaviest->instance).constants) {
    values_[name] = {number};
  }
  if (workloads.empty()) {
    return;
  }
  for (const auto& [name, size] :
       {std::pair(std::string("grid"), heaviest->geometry.grid), {"block", heaviest->geometry.block}}) {
    values_[name + ".x"] = {size.x};
    values_[name + ".y"] = {size.y};
    values_[name + ".z"] = {size.z};
  }
  read_arguments(kernel, *heaviest);
}

void Sample::read_arguments(const Kernel& kernel, const Workload& workload) {
  const Instance& instance = kernel.instances.at(workload.instance);
  for (std::size_t at = 0; at < std::min(instance.slots.size(), kernel.parameters.size()); ++at) {
    for (const Leaf& leaf : leaves_of(instance.types, instance.slots[at].type)) {
      const Type& type = instance.types.at(leaf.type);
      const std::size_t offset = instance.slots[at].offset + leaf.offset;
      const std::string name = kernel.parameters[at].name + leaf.path;
      const auto pointer = std::ranges::find(workload.pointers, offset, &Pointer::at);
      if (pointer != workload.pointers.end() && type.element != no_type) {
        const Address address = workload.allocations.at(pointer->allocation).address + pointer->offset;
        values_[name] = {static_cast<std::int64_t>(address),
                         std::max<std::size_t>(instance.types.at(type.element).size, 1)};
        allocations_[name].emplace(&workload, pointer->allocation);
      } else if (is_integer(type.kind) && type.size <= 8 && offset + type.size <= workload.arguments.size()) {
        std::int64_t number = 0;
        std::memcpy(&number, workload.arguments.data() + offset, type.size);
        const std::size_t spare = 64 - 8 * type.size;
        values_[name] = {type.kind == TypeKind::signed_integer ? (number << spare) >> spare : number};
      }
    }
  }
}

std::optional<std::int64_t> Sample::value(const std::string& expression) const {
  const auto lookup = [&](const std::string& name) {
    return values_.contains(name) ? std::optional(values_.at(name)) : std::nullopt;
  };
  try {
    return evaluate(parse_expression(expression), lookup).number;
  } catch (const ExpressionError&) {
    return std::nullopt;
  }
}

bool Sample::same_allocation(const std::string& a, const std::string& b) const {
  return allocations_.contains(a) && allocations_.contains(b) &&
         std::ranges::find_first_of(allocations_.at(a), allocations_.at(b)) != allocations_.at(a).end();
}

}  // namespace kernhone::rewrites
