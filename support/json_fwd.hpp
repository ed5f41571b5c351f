#pragma once

#include <nlohmann/json_fwd.hpp>

namespace kernhone {
using Json = nlohmann::json;
}

// Pairs with KERNHONE_JSON_DEFINE, so that a value's conversion is compiled once.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNHONE_JSON_DECLARE(Value)                        \
  void to_json(::kernhone::Json& json, const Value& value); \
  void from_json(const ::kernhone::Json& json, Value& value)
// NOLINTEND(bugprone-macro-parentheses)
