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

// The service refuses a block that is blank, and JSON cannot hold half a character.
std::size_t shared_part(const Request& request) {
  const std::string_view prompt = request.prompt;
  std::size_t end = std::min(request.shared_bytes, prompt.size());
  while (end > 0 && end < prompt.size() && (static_cast<unsigned char>(prompt[end]) & 0xC0) == 0x80) {
    --end;
  }
  if (trim(prompt.substr(0, end)).empty()) {
    return 0;
  }
  return trim(prompt.substr(end)).empty() ? prompt.size() : end;
}

Json body(const std::string& model, const Request& request, int max_tokens, std::string_view complaints) {
  const bool too_many =
      contains(complaints, "max_tokens") || contains(complaints, std::to_string(usual_max_tokens));
  const int unless_set = too_many ? safe_max_tokens : usual_max_tokens;
  Json json = {{"model", model}, {"stream", true}, {"max_tokens", max_tokens > 0 ? max_tokens : unless_set}};
  const auto block = [&](const std::string& text, bool cached) {
    Json made = {{"type", "text"}, {"text", text}};
    if (cached && !contains(complaints, "cache_control")) {
      made["cache_control"]["type"] = "ephemeral";
    }
    return made;
  };
  if (!request.system.empty()) {
    json["system"].push_back(block(request.system, true));
  }
  Json content = request.prompt;
  if (const std::size_t shared = shared_part(request); shared > 0) {
    content = Json::array({block(request.prompt.substr(0, shared), true)});
    if (shared < request.prompt.size()) {
      content.push_back(block(request.prompt.substr(shared), false));
    }
  }
  json["messages"].push_back({{"role", "user"}, {"content", content}});
  return json;
}

// A thinking block has no `text`, so it adds nothing.
bool read(const Json& event, Reply& reply) {
  const Json& message = event.contains("message") ? event["message"] : event;
  for (const Json& block : array_at(message, "/content")) {
    reply.text += text_at(block, "/text");
  }
  reply.text += text_at(event, "/content_block/text") + text_at(event, "/delta/text");
  const std::int64_t input = number_at(message, "/usage/input_tokens") +
                             number_at(message, "/usage/cache_creation_input_tokens") +
                             number_at(message, "/usage/cache_read_input_tokens");
  reply.input_tokens = std::max(reply.input_tokens, input);
  reply.cached_tokens = std::max(reply.cached_tokens, number_at(message, "/usage/cache_read_input_tokens"));
  reply.output_tokens = std::max(reply.output_tokens, number_at(message, "/usage/output_tokens"));
  const std::string reason = text_at(event, "/delta/stop_reason") + text_at(event, "/stop_reason");
  reply.truncated |=
      reason == "max_tokens" || reason == "model_context_window_exceeded" || reason == "refusal";
  return !reason.empty();
}

constexpr Protocol anthropic = {.url_variable = "ANTHROPIC_BASE_URL",
                                .key_variable = "ANTHROPIC_API_KEY",
                                .url_example = "https://HOST",
                                .path = "/v1/messages",
                                .list_path = "/v1/models?limit=1000",
                                .look_up_path = "/v1/models/",
                                .needs_key = true,
                                .headers = headers,
                                .body = body,
                                .read = read};

}  // namespace

std::unique_ptr<Model> make_anthropic(const std::string& name, const ModelOptions& options) {
  return make_service(anthropic, name, options);
}

}  // namespace kernhone
