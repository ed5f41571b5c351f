#include "extractor/host_value.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kernhone {
namespace {

using Integer = std::int64_t;

template <class Number>
std::optional<Number> compare(std::string_view sign, Number a, Number b) {
  const std::pair<std::string_view, Number> results[] = {{"<", a < b},
                                                         {">", a > b},
                                                         {"<=", a <= b},
                                                         {">=", a >= b},
                                                         {"==", a == b},
                                                         {"!=", a != b},
                                                         {"min", std::min(a, b)},
                                                         {"max", std::max(a, b)},
                                                         {"fmin", std::min(a, b)},
                                                         {"fmax", std::max(a, b)}};
  const auto* found = std::ranges::find(results, sign, &std::pair<std::string_view, Number>::first);
  return found != std::end(results) ? std::optional(found->second) : std::nullopt;
}

std::optional<Integer> on_integers(std::string_view sign, Integer a, Integer b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if (sign == "/" || sign == "%") {
    const bool defined = b != 0 && a != std::numeric_limits<Integer>::min();
    return defined ? std::optional(sign == "/" ? a / b : a % b) : std::nullopt;
  }
  if (sign == "<<" || sign == ">>") {
    return y < 64 ? std::optional(sign == "<<" ? static_cast<Integer>(x << y) : a >> y) : std::nullopt;
  }
  const std::map<std::string_view, std::uint64_t> results = {{"+", x + y}, {"-", x - y}, {"*", x * y},
                                                             {"&", x & y}, {"|", x | y}, {"^", x ^ y}};
  return results.contains(sign) ? static_cast<Integer>(results.at(sign)) : compare(sign, a, b);
}

std::optional<double> on_reals(std::string_view sign, double a, double b) {
  const std::map<std::string_view, double> results = {
      {"+", a + b}, {"-", a - b}, {"*", a * b}, {"/", a / b}, {"pow", std::pow(a, b)}};
  return results.contains(sign) ? results.at(sign) : compare(sign, a, b);
}

std::optional<double> on_real(std::string_view sign, double a) {
  const std::map<std::string_view, double> results = {{"", a},
                                                      {"-", -a},
                                                      {"!", a == 0},
                                                      {"abs", std::abs(a)},
                                                      {"fabs", std::abs(a)},
                                                      {"ceil", std::ceil(a)},
                                                      {"floor", std::floor(a)},
                                                      {"round", std::round(a)},
                                                      {"lround", std::round(a)},
                                                      {"trunc", std::trunc(a)},
                                                      {"sqrt", std::sqrt(a)},
                                                      {"cbrt", std::cbrt(a)},
                                                      {"exp", std::exp(a)},
                                                      {"log", std::log(a)},
                                                      {"log2", std::log2(a)},
                                                      {"sin", std::sin(a)},
                                                      {"cos", std::cos(a)}};
  return results.contains(sign) ? std::optional(results.at(sign)) : std::nullopt;
}

HostValue converted(std::optional<Integer> value, HostNode::Type type) {
  if (!value || type.bits == 0) {
    return {};
  }
  if (type.is_real) {
    return {{"", type.bits == 32 ? static_cast<float>(*value) : static_cast<double>(*value)}};
  }
  const int unused = std::max(0, 64 - type.bits);
  const std::uint64_t high = static_cast<std::uint64_t>(*value) << unused;
  const Integer wrapped =
      type.is_signed ? static_cast<Integer>(high) >> unused : static_cast<Integer>(high >> unused);
  return {{"", type.bits == 1 ? static_cast<Integer>(*value != 0) : wrapped}};
}

HostValue converted(std::optional<double> value, HostNode::Type type) {
  if (!value || !std::isfinite(*value) || (!type.is_real && std::abs(*value) > 9e18)) {
    return {};
  }
  if (!type.is_real) {
    return converted(std::optional(static_cast<Integer>(type.bits == 1 ? *value != 0 : *value)), type);
  }
  return {{"", type.bits == 32 ? static_cast<float>(*value) : *value}};
}

std::optional<double> real_in(const HostValue& value) {
  if (const auto* integer = scalar_in<Integer>(value)) {
    return static_cast<double>(*integer);
  }
  return scalar_in<double>(value) != nullptr ? std::optional(*scalar_in<double>(value)) : std::nullopt;
}

HostValue on_pointer(std::string_view sign, const std::vector<HostValue>& operands, HostNode::Type type) {
  const Integer* offset = operands.size() == 2 ? scalar_in<Integer>(operands[1]) : nullptr;
  const bool is_zero = offset != nullptr && *offset == 0;
  if ((sign.empty() && type.bits == 1) || (is_zero && (sign == "==" || sign == "!="))) {
    return {{"", static_cast<Integer>(sign != "==")}};
  }
  const auto* address = scalar_in<HostAddress>(operands[0]);
  if (sign != "+" || is_zero || address == nullptr || !address->path.ends_with(']')) {
    return sign == "+" && is_zero ? operands[0] : HostValue();
  }
  const std::size_t open = address->path.rfind('[') + 1;
  const bool known =
      offset != nullptr && address->path[open] != '*' && std::abs(static_cast<double>(*offset)) < 1e9;
  const std::string index = known ? std::to_string(std::stoll(address->path.substr(open)) + *offset) : "*";
  return {{"", HostAddress{address->path.substr(0, open) + index + "]"}}};
}

}  // namespace

HostValue part_of(const HostValue& whole, const std::string& path) {
  HostValue part;
  for (auto entry = whole.lower_bound(path); entry != whole.end() && entry->first.starts_with(path);
       ++entry) {
    part.emplace(entry->first.substr(path.size()), entry->second);
  }
  return part;
}

void replace_part(HostValue& whole, const std::string& path, const HostValue& part) {
  const std::string known = path.substr(0, path.find("[*]"));
  auto entry = whole.lower_bound(known);
  while (entry != whole.end() && entry->first.starts_with(known)) {
    entry = whole.erase(entry);
  }
  for (const auto& [steps, scalar] : known == path ? part : HostValue()) {
    whole.emplace(path + steps, scalar);
  }
}

HostValue common_to(const HostValue& first, const HostValue& second) {
  HostValue common;
  for (const auto& [one, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    for (const auto& [path, scalar] : *one) {
      const auto found = other->find(path);
      if (std::holds_alternative<DevicePointer>(scalar) ||
          (found != other->end() && found->second == scalar)) {
        common.emplace(path, scalar);
      }
    }
  }
  return common;
}

HostValue compute(std::string_view operation, const std::vector<HostValue>& operands, HostNode::Type type) {
  if (operation == "," || operands.empty() || operands.size() > 2) {
    return operation == "," ? operands.back() : HostValue();
  }
  if (scalar_in<HostAddress>(operands[0]) != nullptr || scalar_in<DevicePointer>(operands[0]) != nullptr) {
    return on_pointer(operation, operands, type);
  }
  const auto* first = scalar_in<Integer>(operands.front());
  const auto* last = scalar_in<Integer>(operands.back());
  const std::optional<double> a = real_in(operands.front());
  const std::optional<double> b = real_in(operands.back());
  if (!a || !b) {
    return {};
  }
  if (operands.size() == 2) {
    return first != nullptr && last != nullptr && !type.is_real
               ? converted(on_integers(operation, *first, *last), type)
               : converted(on_reals(operation, *a, *b), type);
  }
  if (first != nullptr && (operation.empty() || operation == "~")) {
    return converted(std::optional(operation.empty() ? *first : ~*first), type);
  }
  return converted(on_real(operation, *a), type);
}

}  // namespace kernhone
