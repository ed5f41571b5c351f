#include "llm/complaint.hpp"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "llm/protocol.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Kind = Complaint::Kind;

constexpr std::string_view overflow_phrases[] = {
    // OpenAI. The last is a request that is over the limit for a whole minute, so that no wait helps.
    "context_length_exceeded", "maximum context length", "exceeds the context window",
    "exceed the configured limit", "tokens must be reduced",
    // Anthropic.
    "prompt is too long", "exceed context limit", "request_too_large",
    // vLLM, which also has OpenAI's words.
    "maximum model length", "model's context length", "max_tokens must be at least 1, got -",
    // llama.cpp and its Python server.
    "exceed_context_size_error", "exceeds the available context size", "context size has been exceeded",
    "exceed context window",
    // Gateways to other services.
    "input is too long", "exceeds the maximum number of tokens"};

constexpr std::string_view credit_phrases[] = {"insufficient_quota", "credit balance is too low"};

constexpr std::string_view name_phrases[] = {"model_not_found",   "model not found", "model not exist",
                                             "not a valid model", "invalid model",   "unknown model"};

constexpr std::pair<std::string_view, long> statuses_of_types[] = {{"invalid_request_error", 400},
                                                                   {"authentication_error", 401},
                                                                   {"billing_error", 402},
                                                                   {"permission_error", 403},
                                                                   {"not_found_error", 404}};

long status_of_event(const Json& event) {
  for (const char* pointer : {"/error/code", "/code"}) {
    if (const std::int64_t code = number_at(event, pointer); code >= 400 && code < 600) {
      return code;
    }
  }
  for (const auto& [type, status] : statuses_of_types) {
    if (text_at(event, "/error/type") == type) {
      return status;
    }
  }
  return 500;
}

Kind kind_of(long status, std::string_view complaint) {
  const std::string text = lower_case(complaint);
  const auto says = [&](std::span<const std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(text, phrase); });
  };
  if (status == 402 || says(credit_phrases)) {
    return Kind::no_credit;
  }
  if (status == 413 || says(overflow_phrases)) {
    return Kind::overflow;
  }
  if (status == 401 || status == 403) {
    return Kind::wrong_key;
  }
  if (status == 407) {
    return Kind::wrong_proxy;
  }
  const bool not_found = contains(text, "model '") && contains(text, "' not found");
  if (status < 400 || status == 404 || status == 405 || not_found || says(name_phrases)) {
    return Kind::wrong_name;
  }
  return status == 408 || status == 409 || status == 429 || status >= 500 ? Kind::passing : Kind::refused;
}

}  // namespace

Complaint complaint_of(long status, const std::string& body) {
  const Json json = Json::parse(body, nullptr, false);
  std::string words;
  for (const char* pointer : {"/error/message", "/0/error/message", "/error", "/message", "/detail"}) {
    words = words.empty() ? text_at(json, pointer) : words;
  }
  // The rest of the body is not searched: a server that finds a field invalid may quote the whole prompt.
  std::string telling = words.empty() && json.is_discarded() ? body : words;
  for (const char* pointer : {"/error/code", "/error/type", "/type"}) {
    telling += "\n" + text_at(json, pointer);
  }
  return {.kind = kind_of(status == 0 ? status_of_event(json) : status, std::move(telling)),
          .words = std::string(trim(words.empty() ? body : words))};
}

}  // namespace kernhone
