#include "capture/regions.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

namespace kernhone {
namespace {

TypeId without_arrays(const Types& types, TypeId type) {
  return types.at(type).kind == TypeKind::array ? without_arrays(types, types[type].element) : type;
}

std::vector<Leaf> pointers_in(const Types& types, TypeId type) {
  std::vector<Leaf> leaves =
      type == no_type ? std::vector<Leaf>() : leaves_of(types, without_arrays(types, type));
  std::erase_if(leaves, [&](const Leaf& leaf) { return types.at(leaf.type).kind != TypeKind::pointer; });
  return leaves;
}

Address address_at(const void* bytes, std::size_t offset) {
  Address address = 0;
  std::memcpy(&address, static_cast<const char*>(bytes) + offset, sizeof address);
  return address;
}

class Walk {
 public:
  Walk(const Types& types, Workload& workload)
      : types_(types), workload_(workload), starts_(workload.allocations.size()) {}

  // Notes that values of a type start at an address. Returns the allocation that it lies in.
  std::optional<std::size_t> reach(Address address, TypeId type, const std::string& name) {
    const auto found = std::ranges::find_if(
        workload_.allocations, [&](const Allocation& each) { return address - each.address < each.size; });
    if (found == workload_.allocations.end()) {
      return std::nullopt;
    }
    const auto index = static_cast<std::size_t>(found - workload_.allocations.begin());
    found->name = found->name.empty() ? name : found->name;
    type = type == no_type || types_.at(type).size == 0 ? no_type : without_arrays(types_, type);
    const auto [start, is_new] = starts_[index].try_emplace(address - found->address, type);
    if (is_new && !pointers_in(types_, type).empty() &&
        std::ranges::count(unread_, std::pair(index, type)) == 0) {
      unread_.emplace_back(index, type);
    }
    // Bytes that are seen as two types are compared as bytes.
    start->second = start->second == type ? type : no_type;
    return index;
  }

  void read_memory(const std::function<Bytes(const Allocation&)>& contents) {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t next = 0; next < unread_.size(); ++next) {
      const auto [index, type] = unread_[next];
      const Bytes bytes = contents(workload_.allocations[index]);
      for (const Region& region : regions_of(index)) {
        for (const Leaf& leaf : region.type == type ? pointers_in(types_, type) : std::vector<Leaf>()) {
          const std::string name = workload_.allocations[index].name + "[]" + leaf.path;
          for (std::size_t i = 0; i < region.count; ++i) {
            const Address address =
                address_at(bytes.data(), region.offset + i * types_[type].size + leaf.offset);
            workload_.needs_addresses |= reach(address, types_[leaf.type].element, name).has_value();
          }
        }
      }
    }
  }

  // A type holds from where a pointer to it points until the next pointer to another. The first also holds
  // backwards, as a pointer may be to the inside of an array with a halo.
  std::vector<Region> regions_of(std::size_t index) const {
    std::vector<Region> regions;
    const auto& starts = starts_[index];
    for (auto start = starts.begin(); start != starts.end();) {
      const TypeId type = start->second;
      const std::size_t size = type == no_type ? 1 : types_[type].size;
      const std::size_t offset = start == starts.begin() ? start->first % size : start->first;
      start = std::find_if(start, starts.end(), [&](const auto& next) {
        return next.second != type || (next.first - offset) % size != 0;
      });
      const std::size_t count =
          ((start == starts.end() ? workload_.allocations[index].size : start->first) - offset) / size;
      if (type != no_type && count > 0) {
        regions.push_back({offset, count, type});
      }
    }
    return regions;
  }

 private:
  const Types& types_;
  Workload& workload_;
  std::vector<std::map<std::size_t, TypeId>> starts_;
  std::deque<std::pair<std::size_t, TypeId>> unread_;
};

// The end of a range lies in no allocation, but has to move with the one that it ends.
void add_ends(Workload& workload, const std::vector<std::size_t>& strays) {
  for (const std::size_t at : strays) {
    for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
      const Allocation& each = workload.allocations[i];
      if (each.address + each.size == address_at(workload.arguments.data(), at)) {
        workload.pointers.push_back({at, i, each.size});
      }
    }
  }
}

void drop_unreached(Workload& workload) {
  for (Pointer& pointer : workload.pointers) {
    const auto first = workload.allocations.begin();
    pointer.allocation -= std::count_if(first, first + static_cast<std::ptrdiff_t>(pointer.allocation),
                                        [](const Allocation& each) { return each.name.empty(); });
  }
  std::erase_if(workload.allocations, [](const Allocation& each) { return each.name.empty(); });
}

}  // namespace

void follow_types(const Kernel& kernel, Workload& workload,
                  const std::function<Bytes(const Allocation&)>& contents) {
  const Instance& instance = kernel.instances.at(workload.instance);
  Walk walk(instance.types, workload);
  for (const Allocation& allocation : workload.allocations) {
    if (allocation.global >= 0) {
      walk.reach(allocation.address, instance.globals.at(allocation.global).type,
                 instance.globals[allocation.global].name);
    }
  }
  std::vector<std::size_t> strays;
  for (std::size_t i = 0; i < instance.slots.size(); ++i) {
    for (const Leaf& leaf : pointers_in(instance.types, instance.slots[i].type)) {
      const std::size_t at = instance.slots[i].offset + leaf.offset;
      const Address address = address_at(workload.arguments.data(), at);
      if (const auto index = walk.reach(address, instance.types[leaf.type].element,
                                        kernel.parameters.at(i).name + leaf.path)) {
        workload.pointers.push_back({at, *index, address - workload.allocations[*index].address});
      } else {
        strays.push_back(at);
      }
    }
  }
  walk.read_memory(contents);
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    workload.allocations[i].regions = walk.regions_of(i);
  }
  drop_unreached(workload);
  add_ends(workload, strays);
}

bool has_pointers_in_memory(const Instance& instance) {
  const auto holds_pointers = [&](TypeId type) { return !pointers_in(instance.types, type).empty(); };
  return std::ranges::any_of(instance.globals, holds_pointers, &Global::type) ||
         std::ranges::any_of(instance.types, [&](const Type& type) {
           return type.kind == TypeKind::pointer && holds_pointers(type.element);
         });
}

}  // namespace kernhone
