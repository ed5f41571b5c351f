#include <algorithm>

#include "llm/providers.hpp"
#include "llm/service.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Local servers need no key.
std::vector<std::string> headers(const std::string& key) {
  return key.empty() ? std::vector<std::string>() : std::vector{"Authorization: Bearer " + key};
}

Json body(const std::string& model, const Request& request, int max_tokens, std::string_view complaints) {
  Json json = {{"model", model}, {"stream", true}};
  if (!request.system.empty()) {
    json["messages"].push_back({{"role", "system"}, {"content", request.system}});
  }
  json["messages"].push_back({{"role", "user"}, {"content", request.prompt}});
  if (!contains(complaints, "stream_options")) {
    json["stream_options"]["include_usage"] = true;
  }
  // Reasoning models refuse the older field and name the newer, which Ollama would ignore in silence.
  if (max_tokens > 0) {
    json[contains(complaints, "max_completion_tokens") ? "max_completion_tokens" : "max_tokens"] = max_tokens;
  }
  return json;
}

// Thinking comes in `reasoning` or `reasoning_content`, or as a part with no `text`, and is left there.
bool read(const Json& event, Reply& reply) {
  for (const char* content : {"/choices/0/delta/content", "/choices/0/message/content"}) {
    reply.text += text_at(event, content);
    for (const Json& part : array_at(event, content)) {
      reply.text += text_at(part, "/text");
    }
  }
  // The second is where older versions of llama.cpp count them.
  for (const char* cached : {"/usage/prompt_tokens_details/cached_tokens", "/timings/cache_n"}) {
    reply.cached_tokens = std::max(reply.cached_tokens, number_at(event, cached));
  }
  reply.input_tokens = std::max(reply.input_tokens, number_at(event, "/usage/prompt_tokens"));
  reply.output_tokens = std::max(reply.output_tokens, number_at(event, "/usage/completion_tokens"));
  const std::string reason = text_at(event, "/choices/0/finish_reason");
  reply.truncated |= reason == "length" || reason == "content_filter";
  return !reason.empty() || !text_at(event, "/choices/0/message/content").empty();
}

constexpr Protocol openai = {.url_variable = "OPENAI_BASE_URL",
                             .key_variable = "OPENAI_API_KEY",
                             .url_example = "http://localhost:8080/v1",
                             .path = "/chat/completions",
                             .list_path = "/models",
                             .headers = headers,
                             .body = body,
                             .read = read};

}  // namespace

std::unique_ptr<Model> make_openai(const std::string& name, const ModelOptions& options) {
  return make_service(openai, name, options);
}

}  // namespace kernhone
