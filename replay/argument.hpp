#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "kernel/variant.hpp"
#include "replay/lanes.hpp"

// From the expressions of a plan's launch to what a driver takes. Each `number` evaluates one.
namespace kernhone {

inline Lane lane_at(const Types& types, const Slot& slot) {
  return {
      .offset = slot.offset, .count = 1, .size = types.at(slot.type).size, .kind = types.at(slot.type).kind};
}

// For an entry of plan_facts_name.
inline Lane lane_of_fact(std::uint32_t fact, std::size_t offset = 0) {
  return {.offset = offset, .count = 1, .size = fact / 16, .kind = static_cast<TypeKind>(fact % 16)};
}

// Of an argument that is more than the name of a parameter.
inline Lane computed_lane() { return {.kind = TypeKind::signed_integer}; }

// Converted as C++ converts it in a patch. `from` is in `parameters`.
template <class Number>
void store_argument(Bytes& bytes, const Lane& to, const Expression& expression, const Bytes& parameters,
                    const Lane& from, Number number) {
  const bool from_number = is_integer(from.kind) || from.kind == TypeKind::pointer;
  if (to.kind == TypeKind::floating && (from_number || is_floating(from.kind))) {
    store_real(bytes, to, 0, from_number ? static_cast<double>(number()) : load_real(parameters, from));
  } else if (to.kind != TypeKind::opaque && from_number) {
    store_integer(bytes, to, 0, number());
  } else if (to.kind == TypeKind::opaque && !from_number && from.size == to.size) {
    std::memcpy(bytes.data() + to.offset, parameters.data() + from.offset, to.size);
  } else {
    throw ExpressionError("the argument `" + print(expression) + "` must go to a parameter of its own type");
  }
}

// Nothing if its grid is empty.
template <class Number>
std::optional<Geometry> planned_geometry(const PlannedLaunch& launch, Number number) {
  if (std::ranges::any_of(launch.grid, [&](const Expression& axis) { return number(axis) <= 0; })) {
    return std::nullopt;
  }
  const auto extent = [&](const Expression& axis) {
    const std::int64_t value = number(axis);
    if (value < 0 || value > std::numeric_limits<std::int32_t>::max()) {
      throw ExpressionError("`" + print(axis) + "` is " + std::to_string(value) +
                            ", which no launch can have");
    }
    return static_cast<std::uint32_t>(value);
  };
  return Geometry{{extent(launch.grid[0]), extent(launch.grid[1]), extent(launch.grid[2])},
                  {extent(launch.block[0]), extent(launch.block[1]), extent(launch.block[2])},
                  extent(launch.shared)};
}

}  // namespace kernhone
