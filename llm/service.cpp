#include "llm/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <thread>

#include "llm/http.hpp"
#include "llm/providers.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr double longest_wait = 300;
constexpr std::size_t longest_complaint = 500;

struct Attempt {
  // `refused` means that this request, as it was written, will never be answered.
  enum class Kind { settled, passing, refused };

  Kind kind = Kind::settled;
  Reply reply;
  double wait = 0;
};

Attempt failed(Attempt::Kind kind, std::string error, double wait = 0) {
  return {.kind = kind, .reply = {.error = std::move(error)}, .wait = wait};
}

const Json* find_at(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  return json.contains(path) ? &json.at(path) : nullptr;
}

// The data of each server-sent event. Some servers ignore `stream`, and send one object.
std::vector<std::string> events_in(std::string_view body) {
  const std::string text = clean_text(body);
  if (trim(text).starts_with('{')) {
    return {text};
  }
  std::vector<std::string> events;
  for (const std::string& line : lines_of(text)) {
    if (line.starts_with("data:")) {
      events.emplace_back(trim(std::string_view(line).substr(5)));
    }
  }
  return events;
}

// Ollama drops what does not fit its context and says nothing. The count then stops at the context's size.
bool prompt_was_cut(const Request& request, const Reply& reply) {
  const auto tokens = static_cast<std::size_t>(reply.input_tokens);
  return reply.input_tokens >= 2000 && std::bit_ceil(tokens) - tokens <= 8 &&
         request.system.size() + request.prompt.size() > 6 * tokens;
}

std::string without_credentials(const std::string& url) {
  const std::size_t host = url.find("//") + 2;
  const std::size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos ? url : url.substr(0, host) + url.substr(at + 1);
}

std::string url_of(const Protocol& protocol) {
  std::string url(trim(environment_value(protocol.url_variable).value_or("")));
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    throw InputError(fmt::format(
        "{} {}\n  set it to the address of the model's server, such as {}", protocol.url_variable,
        url.empty() ? "is not set" : "does not start with http:// or https://", protocol.url_example));
  }
  url.erase(url.find_last_not_of('/') + 1);
  const bool version_twice = url.ends_with("/v1") && protocol.path.starts_with("/v1");
  return url.append(protocol.path.substr(version_twice ? 3 : 0));
}

std::string key_of(const Protocol& protocol) {
  std::string key(trim(environment_value(protocol.key_variable).value_or("")));
  if (key.empty() && protocol.needs_key) {
    throw InputError(
        fmt::format("{} is not set\n  set it to your key for the service", protocol.key_variable));
  }
  if (std::ranges::any_of(key, [](unsigned char c) { return c < ' '; })) {
    throw InputError(
        fmt::format("{} has a line break or a control character in it\n  set it to the key alone",
                    protocol.key_variable));
  }
  return key;
}

class Service : public Model {
 public:
  Service(const Protocol& protocol, std::string model, ModelOptions options)
      : protocol_(protocol),
        model_(std::move(model)),
        options_(std::move(options)),
        url_(url_of(protocol)),
        key_(key_of(protocol)) {}

  Reply answer(const Request& request, const std::stop_token& /*stop*/) override {
    std::string complaints;
    for (int count = 1;; ++count) {
      const std::string body = body_of(request, complaints);
      const bool last = count >= options_.attempts;
      Attempt attempt = send(body, last);
      if (attempt.kind == Attempt::Kind::refused) {
        complaints += attempt.reply.error;
        if (!last && body_of(request, complaints) != body) {
          continue;
        }
      }
      if (attempt.kind != Attempt::Kind::passing || last) {
        if (prompt_was_cut(request, attempt.reply)) {
          attempt.reply.error =
              fmt::format("the server read only {} tokens of the prompt\n  start it with a larger context",
                          attempt.reply.input_tokens);
        }
        attempt.reply.id = request.id;
        return std::move(attempt.reply);
      }
      const double wait = attempt.wait > 0 ? attempt.wait : std::ldexp(options_.retry_seconds, count - 1);
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(wait, longest_wait)));
    }
  }

 private:
  std::string body_of(const Request& request, std::string_view complaints) const {
    return json_text(protocol_.body(model_, request, options_.max_reply_tokens, complaints));
  }

  // Services quote a wrong key back.
  std::string complaint_in(const std::string& body) const {
    const Json json = Json::parse(body, nullptr, false);
    std::string said;
    for (const char* pointer : {"/error/message", "/error", "/message", "/detail"}) {
      said = said.empty() ? text_at(json, pointer) : said;
    }
    return replace_all(trim(said.empty() ? body : said), key_, "[key]").substr(0, longest_complaint);
  }

  Attempt send(const std::string& body, bool last) {
    std::vector<std::string> headers = protocol_.headers(key_);
    headers.emplace_back("Content-Type: application/json");
    const HttpResponse response = http_post(url_, headers, body, options_.time_limit);
    if (response.ending == HttpResponse::Ending::unreachable) {
      // A server that has answered before may be restarting.
      if (!reached_ || last) {
        throw Error(fmt::format("{}: cannot reach it: {}\n  start the server, or correct {}",
                                without_credentials(url_), response.failure, protocol_.url_variable));
      }
      return failed(Attempt::Kind::passing, response.failure);
    }
    reached_ = true;
    if (response.ending == HttpResponse::Ending::timed_out) {
      return failed(Attempt::Kind::settled,
                    "no whole reply came within " + duration_text(options_.time_limit));
    }
    if (response.status >= 300) {
      return judge_status(response);
    }
    return read_events(response);
  }

  Attempt judge_status(const HttpResponse& response) const {
    const long status = response.status;
    const std::string said = fmt::format("HTTP {}: {}", status, complaint_in(response.body));
    const std::string what = fmt::format("{}: {}", without_credentials(url_), said);
    if (status == 402 || contains(response.body, "insufficient_quota")) {
      throw Error(what + "\n  add credit to the account, then resume the run");
    }
    if (status == 401 || status == 403) {
      throw InputError(
          fmt::format("{}\n  set {} to a key that may use '{}'", what, protocol_.key_variable, model_));
    }
    if (status < 400 || status == 404 || status == 405 || contains(response.body, "model_not_found")) {
      throw InputError(fmt::format("{}\n  check the model's name, '{}', and that {} is like {}", what, model_,
                                   protocol_.url_variable, protocol_.url_example));
    }
    const bool passing = status == 408 || status == 409 || status == 429 || status >= 500;
    return failed(passing ? Attempt::Kind::passing : Attempt::Kind::refused, said, response.retry_after);
  }

  Attempt read_events(const HttpResponse& response) const {
    Reply reply;
    bool ended = false;
    for (const std::string& data : events_in(response.body)) {
      const Json event = Json::parse(data, nullptr, false);
      if (const Json* error = find_at(event, "/error"); error != nullptr && !error->is_null()) {
        return failed(Attempt::Kind::passing, "the reply broke off: " + complaint_in(data));
      }
      ended |= data == "[DONE]" || (event.is_object() && protocol_.read(event, reply));
    }
    if (!ended) {
      return failed(
          Attempt::Kind::passing,
          "the reply broke off: " + (response.failure.empty() ? "it has no end" : response.failure));
    }
    if (trim(reply.text).empty() && !reply.truncated) {
      reply.error = "the reply is empty";
    }
    return {.reply = std::move(reply)};
  }

  Protocol protocol_;
  std::string model_;
  ModelOptions options_;
  std::string url_;
  std::string key_;
  std::atomic<bool> reached_ = false;
};

}  // namespace

std::string text_at(const Json& json, const char* pointer) {
  const Json* value = find_at(json, pointer);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

std::int64_t number_at(const Json& json, const char* pointer) {
  const Json* value = find_at(json, pointer);
  return value != nullptr && value->is_number_integer() ? value->get<std::int64_t>() : 0;
}

std::unique_ptr<Model> make_service(const Protocol& protocol, const std::string& model,
                                    const ModelOptions& options) {
  return std::make_unique<Service>(protocol, model, options);
}

}  // namespace kernhone
