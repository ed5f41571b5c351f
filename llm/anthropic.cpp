#include <algorithm>

#include "llm/providers.hpp"
#include "llm/service.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The field is required. Every model allows the smaller number.
constexpr int usual_max_tokens = 32000;
constexpr int safe_max_tokens = 4096;

std::vector<std::string> headers(const std::string& key) {
  return {"x-api-key: " + key, "anthropic-version: 2023-06-01"};
}

Json body(const std::string& model, const Request& request, int max_tokens, std::string_view complaints) {
  const int unless_set = contains(complaints, "max_tokens") ? safe_max_tokens : usual_max_tokens;
  Json json = {{"model", model}, {"stream", true}, {"max_tokens", max_tokens > 0 ? max_tokens : unless_set}};
  if (!request.system.empty()) {
    json["system"].push_back(
        {{"type", "text"}, {"text", request.system}, {"cache_control", {{"type", "ephemeral"}}}});
  }
  json["messages"].push_back({{"role", "user"}, {"content", request.prompt}});
  return json;
}

// A thinking block has no `text`, so it adds nothing.
bool read(const Json& event, Reply& reply) {
  const Json& message = event.contains("message") ? event["message"] : event;
  if (message.contains("content")) {
    for (const Json& block : message["content"]) {
      reply.text += text_at(block, "/text");
    }
  }
  reply.text += text_at(event, "/content_block/text") + text_at(event, "/delta/text");
  const std::int64_t input = number_at(message, "/usage/input_tokens") +
                             number_at(message, "/usage/cache_creation_input_tokens") +
                             number_at(message, "/usage/cache_read_input_tokens");
  reply.input_tokens = std::max(reply.input_tokens, input);
  reply.output_tokens = std::max(reply.output_tokens, number_at(message, "/usage/output_tokens"));
  const std::string reason = text_at(event, "/delta/stop_reason") + text_at(event, "/stop_reason");
  reply.truncated |=
      reason == "max_tokens" || reason == "model_context_window_exceeded" || reason == "refusal";
  return !reason.empty() || text_at(event, "/type") == "message_stop";
}

constexpr Protocol anthropic = {.url_variable = "ANTHROPIC_BASE_URL",
                                .key_variable = "ANTHROPIC_API_KEY",
                                .url_example = "https://HOST",
                                .path = "/v1/messages",
                                .needs_key = true,
                                .headers = headers,
                                .body = body,
                                .read = read};

}  // namespace

std::unique_ptr<Model> make_anthropic(const std::string& name, const ModelOptions& options) {
  return make_service(anthropic, name, options);
}

}  // namespace kernhone
