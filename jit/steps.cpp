#include "jit/steps.hpp"

#include <algorithm>

#include "replay/argument.hpp"

namespace kernhone::jit {
namespace {

constexpr std::size_t argument_alignment = 16;

}  // namespace

Steps::Steps(const Source& source, const Setting& setting, const DeviceInfo& device, const Bytes& arguments)
    : source_(&source), integers_(setting.value_or(Config())) {
  for (const Part& size : source.sizes) {
    integers_[size.name] = load_integer(arguments, size.lane);
  }
  integers_.merge(device.names());
  for (const auto& constant : source.instance.constants) {
    if (source.part(constant.first) == nullptr) {
      integers_.insert(constant);
    }
  }
  const Variant none;
  const Variant& variant = setting ? source.variant : none;
  for (const auto* conditions : {&variant.requirements, &variant.guards}) {
    for (const Expression& condition : *conditions) {
      if (Expression rest = folded(condition); rest.kind != Expression::Kind::number) {
        guards_.push_back(std::move(rest));
      } else if (rest.number == 0) {
        obstacle_ = print(condition);
        return;
      }
    }
  }
  for (const Scratch& scratch : variant.scratch) {
    scratch_.push_back({scratch.type, scratch.name, folded(scratch.count)});
  }
  std::ranges::transform(source.lines.tensor_maps, std::back_inserter(maps_),
                         [&](const TensorMapLine& line) { return map_of(line); });
  for (PlannedLaunch launch : plan_of(source.kernel, variant)) {
    for (const std::span<Expression> part :
         {std::span<Expression>(launch.grid), std::span<Expression>(launch.block),
          std::span(&launch.shared, 1), std::span(launch.arguments)}) {
      std::ranges::transform(part, part.begin(), [&](const Expression& each) { return folded(each); });
    }
    steps_.push_back({std::move(launch)});
  }
}

std::int64_t Steps::fixed(const Expression& expression) const {
  return evaluate(expression,
                  [&](const std::string& name) {
                    const auto found = integers_.find(name);
                    return found != integers_.end() ? std::optional(Value{found->second}) : std::nullopt;
                  })
      .number;
}

Expression Steps::folded(Expression expression) const {
  try {
    return {.number = fixed(expression)};
  } catch (const ExpressionError&) {
    std::ranges::transform(expression.operands, expression.operands.begin(),
                           [&](const Expression& operand) { return folded(operand); });
    return expression;
  }
}

Steps::Map Steps::map_of(const TensorMapLine& line) const {
  const Part& pointer = *source_->part(line.pointer);
  Map map{{.element_size = pointer.element_size}, pointer.lane};
  for (std::size_t axis = line.sizes.size(); axis-- > 0;) {
    map.layout.sizes.push_back(static_cast<std::uint64_t>(fixed(line.sizes[axis])));
    map.layout.box.push_back(static_cast<std::uint32_t>(fixed(line.box[axis])));
  }
  return map;
}

bool Steps::holds_for(const Bytes& arguments) const {
  const Lookup lookup = [&](const std::string& name) { return source_->value_in(arguments, name); };
  return std::ranges::all_of(guards_,
                             [&](const Expression& guard) { return evaluate(guard, lookup).number != 0; });
}

Steps::Passed Steps::passing(const Expression& argument, const Lane& to) const {
  const std::string_view name = argument.kind == Expression::Kind::name ? argument.text : std::string_view();
  const std::vector<TensorMapLine>& maps = source_->lines.tensor_maps;
  if (const auto map = std::ranges::find(maps, name, &TensorMapLine::name); map != maps.end()) {
    if (to.size != tensor_map_size) {
      throw ExpressionError("the tensor map `" + map->name + "` must go to a parameter of 128 bytes");
    }
    return {.to = to, .tensor_map = static_cast<int>(map - maps.begin())};
  }
  const Part* part = source_->part(name);
  const Lane from = part != nullptr ? part->lane : computed_lane();
  // A compiler sees `half` as a struct.
  const bool is_whole =
      to.kind == TypeKind::opaque && !is_integer(from.kind) && from.kind != TypeKind::pointer;
  return {.from = from,
          .to = to,
          .is_unchanged = part != nullptr && from.size == to.size && (from.kind == to.kind || is_whole)};
}

void Steps::take_facts(const std::vector<std::uint32_t>& facts) {
  std::size_t next = 0;
  while (next < scratch_.size()) {
    element_sizes_.push_back(facts.at(next++));
  }
  for (Step& step : steps_) {
    for (const Expression& argument : step.launch.arguments) {
      const Passed& passed =
          step.passed.emplace_back(passing(argument, lane_of_fact(facts.at(next++), step.bytes)));
      step.sizes.push_back(passed.to.size);
      step.bytes += (passed.to.size + argument_alignment - 1) / argument_alignment * argument_alignment;
      if (source_->kernel.flags.language == Language::opencl && passed.to.kind == TypeKind::pointer &&
          !passed.is_unchanged && std::ranges::count(scratch_, argument.text, &Scratch::name) == 0) {
        throw ExpressionError("OpenCL takes only whole buffers, and `" + print(argument) + "` is none");
      }
    }
  }
}

void Steps::carry_out(const Bytes& arguments, Runtime& runtime, Outlet& outlet) const {
  struct Names {
    const Bytes& arguments;
    std::vector<Value> scratch;
  } names{arguments};
  // Two pointers are as much as a std::function holds without allocating.
  const Lookup lookup = [this, &names](const std::string& name) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(scratch_, name, &Scratch::name) - scratch_.begin());
    return index < names.scratch.size() ? names.scratch[index] : source_->value_in(names.arguments, name);
  };
  const auto number = [&](const Expression& expression) {
    return expression.kind == Expression::Kind::number ? expression.number
                                                       : evaluate(expression, lookup).number;
  };
  for (std::size_t i = 0; i < scratch_.size(); ++i) {
    const auto count = static_cast<std::size_t>(std::max<std::int64_t>(number(scratch_[i].count), 1));
    names.scratch.push_back(
        {static_cast<std::int64_t>(outlet.scratch(count * element_sizes_[i])), element_sizes_[i]});
  }
  for (const Step& step : steps_) {
    const std::optional<Geometry> geometry = planned_geometry(step.launch, number);
    if (!geometry) {
      continue;
    }
    Bytes bytes(step.bytes);
    std::vector<void*> places(step.passed.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const auto& [from, to, tensor_map, is_unchanged] = step.passed[i];
      const Expression& argument = step.launch.arguments[i];
      places[i] = is_unchanged ? const_cast<std::uint8_t*>(&arguments[from.offset]) : &bytes[to.offset];
      if (tensor_map >= 0) {
        const Map& map = maps_[tensor_map];
        runtime.encode(map.layout, static_cast<Address>(load_integer(arguments, map.pointer)), places[i]);
      } else if (!is_unchanged) {
        store_argument(bytes, to, argument, arguments, from, [&] { return number(argument); });
      }
    }
    outlet.launch({static_cast<std::size_t>(&step - steps_.data()), *geometry, places.data(), step.sizes});
  }
}

}  // namespace kernhone::jit
