#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "support/json_fwd.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.get<T>());
  }
};

namespace kernhone {

// Source code and compilers' messages need not be UTF-8. For people and scripts, other bytes are replaced.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

// For kernhone itself, every byte of every string is kept.
inline std::string pack(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

inline Json unpack(std::string_view bytes) { return Json::from_cbor(bytes); }

// A field that an older release did not write keeps its default.
template <class T>
void read_field(const Json& json, const char* name, T& field) {
  if (const auto found = json.find(name); found != json.end()) {
    found->get_to(field);
  }
}

}  // namespace kernhone

#define KERNHONE_JSON_WRITE(field) json[#field] = value.field;
#define KERNHONE_JSON_READ(field) ::kernhone::read_field(json, #field, value.field);

// The fields' names are part of what users have stored: add to them, and never rename one.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNHONE_JSON_DEFINE(Value, ...)                                        \
  void to_json(::kernhone::Json& json, const Value& value) {                    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(KERNHONE_JSON_WRITE, __VA_ARGS__)) \
  }                                                                             \
  void from_json(const ::kernhone::Json& json, Value& value) {                  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(KERNHONE_JSON_READ, __VA_ARGS__))  \
  }
// NOLINTEND(bugprone-macro-parentheses)
