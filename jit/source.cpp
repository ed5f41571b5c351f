#include "jit/source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/description.hpp"
#include "kernel/included.hpp"
#include "replay/argument.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone::jit {
namespace {

[[noreturn]] void refuse(const Source& source, const std::string& what, const std::string& advice) {
  throw InputError(fmt::format("{}: {}\n  {}", source.origin.file, what, advice));
}

void take_entry(Source& source) {
  if (source.variant.plan.empty()) {
    refuse(source, "it has no launch plan", "add `#pragma kernhone launch`");
  }
  const fs::path ending = fs::path(source.origin.file).extension();
  source.kernel.name = source.lines.entry;
  source.kernel.flags.language = ending == ".cl"    ? Language::opencl
                                 : ending == ".hip" ? Language::hip
                                                    : Language::cuda;
  Types& types = source.instance.types;
  std::size_t offset = 0;
  for (const EntryParameter& parameter : source.lines.parameters) {
    source.kernel.parameters.push_back(
        {parameter.name, parameter.spelling + (parameter.count ? "* " : " ") + parameter.name});
    types.push_back(parameter.type);
    if (parameter.count) {
      types.push_back({TypeKind::pointer, parameter.spelling + "*", sizeof(Address),
                       static_cast<TypeId>(types.size() - 1)});
    }
    source.instance.slots.push_back({offset, static_cast<TypeId>(types.size() - 1)});
    offset += sizeof(Address);
  }
}

void take_original(Source& source) {
  const fs::path folder = fs::path(source.origin.file).parent_path();
  if (!is_mep(folder)) {
    refuse(source, "it has no `entry` line, and lies in no MEP",
           "add `#pragma kernhone entry`, or keep the variant beside its mep.json and kernel.cu");
  }
  source.kernel = read_description(folder).kernel;
  std::vector<std::string> names(source.kernel.instances.size());
  std::ranges::transform(source.kernel.instances, names.begin(), &Instance::expression);
  const auto chosen = names.size() == 1 ? names.begin() : std::ranges::find(names, source.origin.instance);
  if (chosen == names.end()) {
    refuse(source, "its kernel has several instantiations",
           "set Options::instance to one of: " + join(names, "; "));
  }
  source.instance = source.kernel.instances[chosen - names.begin()];
  if (!source.instance.globals.empty()) {
    refuse(source,
           fmt::format("its kernel uses the application's variable `{}`", source.instance.globals[0].name),
           "code that is compiled just in time cannot reach it; pass it as a parameter");
  }
  check_fit(source.kernel, source.variant);
}

void list_parts(Source& source) {
  const Types& types = source.instance.types;
  const auto add = [&](std::string name, const Slot& slot) {
    const Type& type = types.at(slot.type);
    Part& part = source.parts.emplace_back(Part{std::move(name), lane_at(types, slot)});
    if (type.kind == TypeKind::pointer) {
      part.element = type.element;
      part.element_size = std::max<std::size_t>(type.element == no_type ? 0 : types.at(type.element).size, 1);
    }
    if (holds_pointers(types, part.element)) {
      refuse(source, fmt::format("`{}` leads to more pointers", part.name),
             "tuning works on copies of the buffers, so pass each as a parameter or a field of one");
    }
    source.parameter_bytes = std::max(source.parameter_bytes, slot.offset + type.size);
  };
  for (std::size_t i = 0; i < source.kernel.parameters.size(); ++i) {
    const Slot& slot = source.instance.slots.at(i);
    const std::string& name = source.kernel.parameters[i].name;
    if (source.part(name) != nullptr || default_config(source.variant).contains(name)) {
      refuse(source, fmt::format("`{}` names two things", name), "rename one of them");
    }
    add(name, slot);
    for (const Leaf& leaf : leaves_of(types, slot.type)) {
      if (!leaf.path.empty()) {
        add(name + leaf.path, {slot.offset + leaf.offset, leaf.type});
      }
    }
  }
  source.argument_bytes = source.parameter_bytes;
  for (const char* name : {"grid.x", "grid.y", "grid.z", "block.x", "block.y", "block.z", "shared"}) {
    if (source.has_original()) {
      source.parts.push_back(
          {name, {source.argument_bytes, 1, 1, sizeof(std::uint32_t), TypeKind::unsigned_integer}});
      source.argument_bytes += sizeof(std::uint32_t);
    }
  }
}

// All expressions but the launches' arguments.
Expression structure_of(const Source& source) {
  Expression all{.kind = Expression::Kind::call, .operands = source.lines.shape};
  const auto add = [&](const auto& expressions) {
    std::ranges::copy(expressions, std::back_inserter(all.operands));
  };
  add(source.variant.guards);
  add(source.variant.requirements);
  std::vector<PlannedLaunch> launches = source.variant.plan;
  if (source.has_original()) {
    launches.push_back(plan_of(source.kernel, {}).at(0));
  }
  for (const PlannedLaunch& launch : launches) {
    add(launch.grid);
    add(launch.block);
    all.operands.push_back(launch.shared);
  }
  for (const Scratch& scratch : source.variant.scratch) {
    all.operands.push_back(scratch.count);
  }
  for (const TensorMapLine& map : source.lines.tensor_maps) {
    add(map.sizes);
    add(map.box);
  }
  for (const EntryParameter& parameter : source.lines.parameters) {
    all.operands.push_back(parameter.count.value_or(Expression()));
  }
  return all;
}

void check_names(const Source& source, Expression all) {
  std::vector<std::string> known;
  for (const auto& integers :
       {DeviceInfo().names(), default_config(source.variant), source.instance.constants}) {
    std::ranges::transform(integers, std::back_inserter(known), [](const auto& each) { return each.first; });
  }
  std::ranges::transform(source.parts, std::back_inserter(known), &Part::name);
  std::ranges::transform(source.variant.scratch, std::back_inserter(known), &Scratch::name);
  for (const TensorMapLine& map : source.lines.tensor_maps) {
    known.push_back(map.name);
    if (const Part* part = source.part(map.pointer); part == nullptr || part->element_size == 0) {
      refuse(source, fmt::format("`{}` is no array of the entry's", map.pointer),
             "a `tensormap` describes one of those");
    }
  }
  for (const PlannedLaunch& launch : source.variant.plan) {
    std::ranges::copy(launch.arguments, std::back_inserter(all.operands));
  }
  for (const std::string& name : names_in(all)) {
    if (std::ranges::count(known, name) == 0) {
      refuse(source, fmt::format("a directive uses `{}`, which is not known", name),
             fmt::format("the closest is `{}`", closest(name, known)));
    }
  }
}

void find_sizes(Source& source) {
  const Expression structure = structure_of(source);
  check_names(source, structure);
  const std::vector<std::string> names = names_in(structure);
  std::ranges::copy_if(source.parts, std::back_inserter(source.sizes), [&](const Part& part) {
    return is_integer(part.lane.kind) && std::ranges::count(names, part.name) > 0;
  });
  if (source.lines.shape.empty()) {
    for (const Part& size : source.sizes) {
      source.lines.shape.push_back({Expression::Kind::name, size.name});
    }
  }
  for (const std::string& name : names_in({.kind = Expression::Kind::call, .operands = source.lines.shape})) {
    if (std::ranges::count(source.sizes, name, &Part::name) == 0) {
      refuse(source, fmt::format("`shape` uses `{}`", name), "it may use only the integer parameters");
    }
  }
}

void take_options(Source& source, const std::string& text) {
  Flags& flags = source.kernel.flags;
  const fs::path folder = fs::path(source.origin.file).parent_path();
  flags.include_folders.push_back(folder);
  for (const std::string& option : source.origin.compiler_options) {
    if (option.starts_with("-i") || option.starts_with("--include") || option.starts_with("--pre-include")) {
      refuse(source, fmt::format("the cache could not follow the headers of `{}`", option),
             "use -IFOLDER, and #include in the file");
    } else if (option.starts_with("-I")) {
      flags.include_folders.push_back(option.substr(2));
    } else if (option.starts_with("-std=")) {
      flags.standard = option.substr(option.find('=') + 1);
    } else {
      flags.options.push_back(option);
    }
  }
  const std::optional<Included> included =
      included_by(source.kernel.source + "\n" + text, folder, flags.include_folders);
  if (!included) {
    refuse(source, "a macro names one of its headers, or one cannot be read",
           "name each outright, so that the cache can tell when it changes");
  }
  std::vector<std::string> parts = {
      text,           source.kernel.source,      source.instance.expression,
      flags.standard, join(flags.options, "\n"), std::string(language_name(flags.language))};
  for (const auto& [file, contents] : included->read) {
    parts.push_back(contents);
  }
  source.key = digest(join(parts, "\n\n"));
}

}  // namespace

std::string setting_text(const Setting& setting) {
  return !setting           ? "the original kernel"
         : setting->empty() ? "its only configuration"
                            : config_text(*setting);
}

bool Source::offers(const Setting& setting) const {
  return !setting ? has_original()
                  : setting->size() == variant.tunables.size() &&
                        std::ranges::all_of(variant.tunables, [&](const Tunable& tunable) {
                          return setting->contains(tunable.name) &&
                                 std::ranges::count(tunable.values, setting->at(tunable.name)) > 0;
                        });
}

const Part* Source::part(std::string_view name) const {
  const auto found = std::ranges::find(parts, name, &Part::name);
  return found != parts.end() ? &*found : nullptr;
}

std::optional<Value> Source::value_in(const Bytes& arguments, std::string_view name) const {
  const Part* found = part(name);
  return found != nullptr && (is_integer(found->lane.kind) || found->element_size > 0)
             ? std::optional(Value{load_integer(arguments, found->lane), found->element_size})
             : std::nullopt;
}

std::vector<std::int64_t> Source::shape_of(const Bytes& arguments) const {
  std::vector<std::int64_t> shape;
  for (const Expression& axis : lines.shape) {
    shape.push_back(
        evaluate(axis, [&](const std::string& name) { return value_in(arguments, name); }).number);
  }
  return shape;
}

std::string Source::shape_text(const std::vector<std::int64_t>& shape) const {
  std::vector<std::string> axes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    axes.push_back(fmt::format("{}={}", print(lines.shape.at(i)), shape[i]));
  }
  return axes.empty() ? "its only shape" : join(axes, ", ");
}

Source read_source(const Origin& origin) {
  Source source{.origin = origin};
  const std::string text = read_text(origin.file, variant_size_limit);
  source.lines = parse_jit_lines(text, origin.file);
  source.variant = parse_variant(source.lines.rest, origin.file);
  // The application may change its folder, and the worker has another.
  source.origin.file = fs::absolute(origin.file);
  for (std::string& option : source.origin.compiler_options) {
    if (option == "-I") {
      refuse(source, "the option -I has no folder", "write it as one word: -Iinclude");
    }
    option = option.starts_with("-I") ? "-I" + fs::absolute(option.substr(2)).string() : option;
  }
  if (source.has_original()) {
    take_original(source);
  } else {
    take_entry(source);
  }
  list_parts(source);
  find_sizes(source);
  take_options(source, text);
  return source;
}

}  // namespace kernhone::jit
