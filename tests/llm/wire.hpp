#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <vector>

#include "support/json.hpp"
#include "tests/llm/loopback.hpp"

// What model services send, for a Loopback to serve.
namespace kernhone::wire {

enum class Api { openai, anthropic };

inline Served http(int status, std::string_view body, std::string_view headers = "") {
  return {.bytes = fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n{}\r\n{}", status, headers, body)};
}

inline Served error(int status, const std::string& message, std::string_view headers = "") {
  return http(status, Json{{"error", {{"message", message}}}}.dump(), headers);
}

inline Served silence() { return {.hold = true}; }

inline Served stream(const std::vector<std::string>& events) {
  std::string body = ": keep-alive\r\n\r\n";
  for (const std::string& event : events) {
    body += "event: x\r\ndata: " + event + "\r\n\r\n";
  }
  return http(200, body);
}

struct Said {
  std::string text = "Hello";
  int input_tokens = 11;
  int output_tokens = 7;
  int cached_tokens = 8;
  bool truncated = false;
};

// Thinking comes first. The last three events end the reply.
inline std::vector<std::string> events(Api api, const Said& said) {
  const std::string text = Json(said.text).dump();
  if (api == Api::openai) {
    const std::string usage = fmt::format(
        R"({{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":{},"prompt_tokens_details":{{"cached_tokens":{}}}}}}})",
        said.input_tokens, said.output_tokens, said.cached_tokens);
    return {R"({"choices":[{"delta":{"content":null,"reasoning_content":"hm"}}],"error":null})",
            R"({"choices":[{"delta":{"content":)" + text + R"(},"finish_reason":null}],"usage":null})",
            fmt::format(R"({{"choices":[{{"delta":{{}},"finish_reason":"{}"}}]}})",
                        said.truncated ? "length" : "stop"),
            usage, "[DONE]"};
  }
  return {
      fmt::format(
          R"({{"type":"message_start","message":{{"content":[],"usage":{{"input_tokens":{},"cache_read_input_tokens":{}}}}}}})",
          said.input_tokens - said.cached_tokens, said.cached_tokens),
      R"({"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}})",
      R"({"type":"content_block_delta","delta":{"type":"text_delta","text":)" + text + "}}",
      R"({"type":"content_block_stop"})",
      fmt::format(
          R"({{"type":"message_delta","delta":{{"stop_reason":"{}"}},"usage":{{"output_tokens":{}}}}})",
          said.truncated ? "max_tokens" : "end_turn", said.output_tokens),
      R"({"type":"message_stop"})"};
}

inline Served reply(Api api, const Said& said = {}) { return stream(events(api, said)); }

inline Json body_of(const std::string& request) {
  return Json::parse(request.substr(request.find("\r\n\r\n")), nullptr, false);
}

// The user's message in a request of either protocol.
inline std::string prompt_of(const std::string& request) {
  const Json content = body_of(request).at("messages").back().at("content");
  std::string prompt;
  for (const Json& block : content) {
    prompt += (block.is_string() ? block : block.at("text")).get<std::string>();
  }
  return prompt;
}

// A service that speaks both protocols and has one model. It deals with Model::check and with other names
// itself, so `answer` sees only real prompts, from several threads at once.
inline Loopback::Handler service(const std::string& name,
                                 std::function<Served(Api, const std::string& prompt)> answer) {
  return [name, answer = std::move(answer)](const std::string& request) {
    const std::string target = request.substr(0, request.find(" HTTP/"));
    if (target.starts_with("GET")) {
      if (target.find("/models/") == std::string::npos) {
        return http(200, Json{{"data", Json::array({Json{{"id", name}}})}}.dump());
      }
      return target.ends_with("/models/" + name) ? http(200, Json{{"id", name}}.dump())
                                                 : error(404, "no such model");
    }
    const Json body = body_of(request);
    if (!body.contains("model")) {
      return error(400, "a field is missing");
    }
    if (body["model"] != name) {
      return error(404, "no such model");
    }
    return answer(target.ends_with("/messages") ? Api::anthropic : Api::openai, prompt_of(request));
  };
}

}  // namespace kernhone::wire
