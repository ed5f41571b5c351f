#include "runner/widen.hpp"

#include <algorithm>

#include "kernel/tokens.hpp"
#include "replay/lanes.hpp"

namespace kernhone {
namespace {

bool is_float(const Type& type) { return type.kind == TypeKind::floating && type.size == sizeof(float); }

enum class Floats { none, some, all };

Floats floats_in(const Types& types, TypeId type) {
  const std::vector<Leaf> leaves = leaves_of(types, type);
  const auto count = static_cast<std::size_t>(
      std::ranges::count_if(leaves, [&](const Leaf& leaf) { return is_float(types.at(leaf.type)); }));
  if (count == 0) {
    return Floats::none;
  }
  return count * sizeof(float) == types.at(type).size ? Floats::all : Floats::some;
}

bool holds_floats(const Types& types, const Allocation& allocation) {
  return !allocation.regions.empty() && std::ranges::all_of(allocation.regions, [&](const Region& region) {
    return floats_in(types, region.type) == Floats::all;
  });
}

Bytes as_doubles(const Bytes& floats) {
  Bytes doubles(2 * floats.size());
  for (std::size_t at = 0; at + sizeof(float) <= floats.size(); at += sizeof(float)) {
    store<double>(&doubles[2 * at], load<float>(&floats[at]));
  }
  return doubles;
}

std::map<std::string, std::string> wider_names() {
  std::map<std::string, std::string> names = {{"float", "double"}, {"convert_float", "convert_double"}};
  for (const std::string count : {"2", "3", "4", "8", "16"}) {
    names["float" + count] = "double" + count;
    names["make_float" + count] = "make_double" + count;
    names["convert_float" + count] = "convert_double" + count;
  }
  for (const std::string function :
       {"acos", "asin",  "atan",  "atan2", "cbrt",   "cos",  "cosh",  "erf", "erfc",  "exp",
        "exp2", "expm1", "fabs",  "fma",   "fmax",   "fmin", "hypot", "log", "log10", "log1p",
        "log2", "pow",   "rsqrt", "sin",   "sincos", "sinh", "sqrt",  "tan", "tanh"}) {
    names[function + "f"] = function;
  }
  return names;
}

}  // namespace

std::optional<Program> widened_program(const Kernel& kernel, const Instance& instance) {
  bool any = false;
  for (TypeId type = 0; type < static_cast<TypeId>(instance.types.size()); ++type) {
    const Floats floats =
        instance.types[type].kind == TypeKind::array ? Floats::none : floats_in(instance.types, type);
    if (floats == Floats::some) {
      return std::nullopt;
    }
    any = any || floats == Floats::all;
  }
  if (!any || kernel.features.reinterprets || kernel.features.assembly) {
    return std::nullopt;
  }
  Program program = original_program(kernel, instance);
  program.source = rename_identifiers(program.source, wider_names());
  program.entries[0] = rename_identifiers(program.entries[0], wider_names());
  return program;
}

Workload widened(const Instance& instance, Workload workload) {
  for (Pointer& pointer : workload.pointers) {
    pointer.offset *= holds_floats(instance.types, workload.allocations[pointer.allocation]) ? 2 : 1;
  }
  for (Allocation& allocation : workload.allocations) {
    if (holds_floats(instance.types, allocation)) {
      allocation.size *= 2;
      allocation.address *= 2;
    }
  }
  return workload;
}

Bytes widened(const Types& types, const Allocation& allocation, Bytes bytes) {
  return holds_floats(types, allocation) ? as_doubles(bytes) : std::move(bytes);
}

Launch widened_launch(const Instance& instance, const Module& module, const Arena& arena, Geometry geometry) {
  geometry.shared *= 2;
  Launch launch = launch_of(module, geometry, arena.relocate(module, arena.workload().arguments),
                            instance.types, instance.slots);
  for (std::size_t i = 0; i < instance.slots.size(); ++i) {
    if (floats_in(instance.types, instance.slots[i].type) == Floats::all) {
      launch.arguments[i] = as_doubles(launch.arguments[i]);
    } else if (is_local_memory(instance.types[instance.slots[i].type])) {
      store(launch.arguments[i].data(), 2 * load<std::uint64_t>(launch.arguments[i].data()));
    }
  }
  return launch;
}

}  // namespace kernhone
