#include "llm/protocol.hpp"

#include "support/json.hpp"

namespace kernhone {
namespace {

const Json* find_at(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  return json.contains(path) ? &json.at(path) : nullptr;
}

}  // namespace

std::string text_at(const Json& json, const char* pointer) {
  const Json* value = find_at(json, pointer);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

std::int64_t number_at(const Json& json, const char* pointer) {
  const Json* value = find_at(json, pointer);
  return value != nullptr && value->is_number_integer() ? value->get<std::int64_t>() : 0;
}

const Json& array_at(const Json& json, const char* pointer) {
  static const Json none = Json::array();
  const Json* value = find_at(json, pointer);
  return value != nullptr && value->is_array() ? *value : none;
}

}  // namespace kernhone
