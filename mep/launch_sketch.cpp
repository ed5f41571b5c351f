#include "mep/launch_sketch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "replay/lanes.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Far enough apart that an allocation can grow to the size used for a survey.
constexpr Address first_address = Address{0x7000} << 32;
constexpr Address address_step = Address{16} << 30;

Hints combined(const LaunchFacts& facts, const Hints& hints) {
  Hints known = hints;
  const auto extent = [](const auto& axes) {
    return axes ? std::optional(Dim3{(*axes)[0], (*axes)[1], (*axes)[2]}) : std::nullopt;
  };
  known.grid = hints.grid ? hints.grid : extent(facts.grid);
  known.block = hints.block ? hints.block : extent(facts.block);
  known.shared = hints.shared ? hints.shared : facts.shared;
  for (const auto& [path, fact] : facts.arguments) {
    known.arguments.try_emplace(path, Hints::Argument{.integer = fact.integer, .real = fact.real});
  }
  return known;
}

// The source's buffers fit the source's sizes, and no others.
bool changes_a_size(const LaunchFacts& facts, const Hints& hints) {
  return std::ranges::any_of(hints.arguments, [&](const auto& hint) {
    const auto fact = facts.arguments.find(hint.first);
    return hint.second.integer && fact != facts.arguments.end() &&
           fact->second.integer != hint.second.integer;
  });
}

class Sketcher {
 public:
  Sketcher(const Instance& instance, const LaunchFacts& facts, const Hints& hints)
      : types_(instance.types), facts_(facts), resized_(changes_a_size(facts, hints)) {
    sketch.known = combined(facts, hints);
    sketch.facts = facts;
  }

  LaunchSketch sketch;

  void add_parameter(const std::string& name, const Slot& slot) {
    Bytes& bytes = sketch.workload.arguments;
    bytes.resize(slot.offset + types_.at(slot.type).size);
    for (const Leaf& leaf : leaves_of(types_, slot.type)) {
      const Type& type = types_.at(leaf.type);
      const std::string path = name + leaf.path;
      const Lane lane{.offset = slot.offset + leaf.offset, .size = type.size, .kind = type.kind};
      const Hints::Argument& known = sketch.known.arguments[path];
      if (is_integer(type.kind)) {
        sketch.integers[path] = type.kind == TypeKind::boolean
                                    ? 1
                                    : std::numeric_limits<std::int64_t>::max() >> (64 - 8 * type.size);
      }
      if (is_floating(type.kind)) {
        // A real number seldom decides which memory is touched, so it is made up as data is.
        store_real(bytes, lane, 0, known.real.value_or(random_.between(0.5, 1.5)));
      } else if (known.integer && (is_integer(type.kind) || *known.integer == 0)) {
        store_integer(bytes, lane, 0, *known.integer);
        const auto size = static_cast<std::uint64_t>(std::max<std::int64_t>(*known.integer, 0));
        sketch.smallest_size = size > 1 && (sketch.smallest_size == 0 || size < sketch.smallest_size)
                                   ? size
                                   : sketch.smallest_size;
      } else if (type.kind == TypeKind::pointer) {
        add_pointer(path, lane.offset, type.element);
      } else if (is_local_memory(type) && known.count) {
        store(&bytes[lane.offset], *known.count);
        sketch.workload.geometry.shared +=
            (*known.count + local_memory_alignment - 1) / local_memory_alignment * local_memory_alignment;
      } else if (is_integer(type.kind) || is_local_memory(type)) {
        sketch.unknown.push_back(path);
      }
    }
  }

  std::size_t add_allocation(const std::string& name, TypeId element, std::size_t size) {
    while (types_.at(element).kind == TypeKind::array) {
      element = types_.at(element).element;
    }
    if (holds_pointers(types_, element)) {
      sketch.obstacle =
          fmt::format("`{}` holds pointers, which only a run of the application can supply", name);
    }
    std::vector<Allocation>& allocations = sketch.workload.allocations;
    allocations.push_back(
        {.name = name, .address = first_address + allocations.size() * address_step, .size = size});
    sketch.elements.push_back(types_.at(element).kind == TypeKind::opaque ? no_type : element);
    return allocations.size() - 1;
  }

 private:
  void add_pointer(const std::string& path, std::size_t at, TypeId element) {
    const auto found = facts_.arguments.find(path);
    const LaunchFacts::Argument fact =
        found != facts_.arguments.end() ? found->second : LaunchFacts::Argument();
    const std::optional<std::uint64_t> count = sketch.known.arguments[path].count;
    const std::size_t size = count      ? *count * std::max<std::size_t>(1, types_.at(element).size)
                             : resized_ ? 0
                                        : fact.bytes.value_or(0);
    const auto [buffer, is_new] = buffers_.try_emplace(fact.buffer.empty() ? path : fact.buffer);
    if (is_new) {
      buffer->second = add_allocation(path, element, size);
    } else if (count) {
      sketch.workload.allocations[buffer->second].size = size;
    }
    sketch.workload.pointers.push_back({at, buffer->second, 0});
    // Guards are tested on the arguments as they stand, before any memory is allocated.
    store(sketch.workload.arguments.data() + at, sketch.workload.allocations[buffer->second].address);
  }

  const Types& types_;
  const LaunchFacts& facts_;
  bool resized_;
  Random random_{1};
  std::map<std::string, std::size_t> buffers_;
};

std::string key_text(const std::string& path) {
  const std::string root = path.substr(0, path.find('.'));
  const std::string key = path.find_first_of("[:") != std::string::npos ? '"' + path + '"' : path;
  return root == "grid" || root == "block" || root == "shared" ? "arguments." + key : key;
}

}  // namespace

LaunchSketch sketch_launch(const Kernel& kernel, std::size_t index, const LaunchFacts& facts,
                           const Hints& hints) {
  const Instance& instance = kernel.instances.at(index);
  Sketcher sketcher(instance, facts, hints);
  LaunchSketch& sketch = sketcher.sketch;
  const Hints& known = sketch.known;
  const bool sizes_shared = kernel.features.shared_memory && contains(kernel.source, "extern __shared__");
  for (const auto& [key, is_open] :
       {std::pair("grid", !known.grid), {"block", !known.block}, {"shared", !known.shared && sizes_shared}}) {
    if (is_open) {
      sketch.unknown.emplace_back(key);
    }
  }
  sketch.workload = {
      .synthesised = true,
      .instance = index,
      .geometry = {known.grid.value_or(Dim3()), known.block.value_or(Dim3()), known.shared.value_or(0)},
      .launches = facts.repeats};
  for (std::size_t i = 0; i < instance.slots.size(); ++i) {
    sketcher.add_parameter(kernel.parameters.at(i).name, instance.slots[i]);
  }
  for (std::size_t i = 0; i < instance.globals.size(); ++i) {
    const Global& global = instance.globals[i];
    const std::size_t added =
        sketcher.add_allocation(global.name, global.type, instance.types.at(global.type).size);
    sketch.workload.allocations[added].global = static_cast<int>(i);
  }
  return sketch;
}

LaunchSketch sketch_again(const Kernel& kernel, const LaunchSketch& sketch, const Hints& known) {
  LaunchFacts facts = sketch.facts;
  for (auto& [path, argument] : facts.arguments) {
    argument.bytes.reset();
  }
  LaunchSketch again = sketch_launch(kernel, sketch.workload.instance, facts, known);
  again.workload.name = sketch.workload.name;
  again.workload.launches = sketch.workload.launches;
  return again;
}

std::string stanza_of(const Kernel& kernel, const LaunchSketch& sketch,
                      const std::vector<std::string>& unknown) {
  const Hints& known = sketch.known;
  const auto is_open = [&](const std::string& key) { return std::ranges::count(unknown, key) > 0; };
  const auto extent = [](const std::optional<Dim3>& axes) {
    return axes ? fmt::format("[{}, {}, {}]", axes->x, axes->y, axes->z) : "?";
  };
  std::string text = fmt::format("[kernel.\"{}\".workload]\ngrid = {}\nblock = {}\n", kernel.id,
                                 is_open("grid") ? "?" : extent(known.grid), extent(known.block));
  text += is_open("shared") && !known.shared ? "shared = ?\n" : "";
  const Instance& instance = kernel.instances.at(sketch.workload.instance);
  for (std::size_t i = 0; i < instance.slots.size(); ++i) {
    for (const Leaf& leaf : leaves_of(instance.types, instance.slots[i].type)) {
      const std::string path = kernel.parameters[i].name + leaf.path;
      const Type& type = instance.types.at(leaf.type);
      const Hints::Argument& argument = known.arguments.at(path);
      if (is_integer(type.kind)) {
        text += fmt::format("{} = {}\n", key_text(path),
                            argument.integer && !is_open(path) ? std::to_string(*argument.integer) : "?");
      } else if (type.kind == TypeKind::pointer) {
        const bool holds_integers = is_integer(instance.types.at(type.element).kind);
        text += fmt::format("{}{} = {{ count = ?{} }}\n", is_open(path) ? "" : "# ", key_text(path),
                            holds_integers ? ", values = [0, ?]" : "");
      } else if (is_local_memory(type)) {
        text += fmt::format("{} = {{ count = {} }}  # bytes\n", key_text(path),
                            argument.count ? std::to_string(*argument.count) : "?");
      }
    }
  }
  return text;
}

}  // namespace kernhone
