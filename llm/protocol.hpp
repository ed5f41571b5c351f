#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "llm/model.hpp"
#include "support/json_fwd.hpp"

namespace kernhone {

// How one kind of model service is spoken to. Retries and errors are the same for all.
struct Protocol {
  const char* url_variable;
  const char* key_variable;
  // What the URL variable should hold, for a message.
  std::string_view url_example;
  // These go after the variable's URL: to ask, to list the models, and, before its name, to look one up (""
  // if the list serves for that).
  std::string_view path;
  std::string_view list_path;
  std::string_view look_up_path;
  bool needs_key = false;
  std::vector<std::string> (*headers)(const std::string& key);
  // `complaints` is what the service has said of this request's earlier forms, or "". If that changes the
  // body, the new one is sent.
  Json (*body)(const std::string& model, const Request& request, int max_tokens, std::string_view complaints);
  // Takes in one event of a stream, or a whole answer. Returns whether the reply ended with it.
  bool (*read)(const Json& event, Reply& reply);
};

// The value at a JSON pointer, or the empty one where it is missing, null or of another type.
std::string text_at(const Json& json, const char* pointer);
std::int64_t number_at(const Json& json, const char* pointer);
const Json& array_at(const Json& json, const char* pointer);

}  // namespace kernhone
