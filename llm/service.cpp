#include "llm/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <random>

#include "llm/address.hpp"
#include "llm/complaint.hpp"
#include "llm/http.hpp"
#include "llm/secrets.hpp"
#include "llm/stream.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Ending = HttpResponse::Ending;
using Kind = Complaint::Kind;

constexpr double longest_wait = 300;
// Each takes minutes, and may be paid for.
constexpr int most_stalls = 2;
// Some services refuse a smaller limit.
constexpr int check_tokens = 16;

struct Attempt {
  Reply reply;
  // Set if the service failed it. The reply's error then says how.
  std::optional<Kind> fault;
  HttpResponse response;
};

Address address_for(const Protocol& protocol) {
  const std::string url(trim(environment_value(protocol.url_variable).value_or("")));
  Address address = address_of(url);
  if (address.scheme != "http://" && address.scheme != "https://") {
    throw InputError(fmt::format(
        "{} {}\n  set it to the address of the model's server, such as {}", protocol.url_variable,
        url.empty() ? "is not set" : "does not start with http:// or https://", protocol.url_example));
  }
  // Part of a password would be taken for the host, and printed.
  if (contains(address.path + address.query, "@")) {
    throw InputError(
        fmt::format("{} has an @ after a / or a ?\n  in a password, write / as %2F and ? as %3F; "
                    "after the host, write @ as %40",
                    protocol.url_variable));
  }
  return address;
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

// Requests that failed together should not all come back together.
double jitter() {
  std::random_device source;
  return std::uniform_real_distribution(0.0, 0.5)(source);
}

std::vector<std::string> names_in(const HttpResponse& list) {
  const Json json = Json::parse(list.body, nullptr, false);
  std::vector<std::string> names;
  for (const Json& entry : json.is_array() ? json : array_at(json, "/data")) {
    names.push_back(text_at(entry, "/id"));
  }
  std::erase(names, "");
  return names;
}

class Service : public Model {
 public:
  Service(const Protocol& protocol, std::string model, ModelOptions options)
      : protocol_(protocol),
        model_(std::move(model)),
        options_(std::move(options)),
        address_(address_for(protocol)),
        key_(key_of(protocol)) {}

  std::string server() const override { return address_.shown(""); }

  void check() override {
    if (is_listed()) {
      // Some services list their models to anybody. A request that asks nothing is refused at no cost, and
      // for its key first.
      const Attempt attempt = send(brief_request(protocol_.path, "{}"));
      if (attempt.response.status == 401) {
        throw_if_hopeless(attempt);
      }
      // A gateway may forbid it for naming no model, so these are put to the test below.
      if (attempt.fault != Kind::wrong_key && attempt.fault != Kind::no_credit) {
        return;
      }
    }
    const Request greeting{.prompt = "Say OK."};
    const std::string body = body_of(greeting, check_tokens, "");
    Attempt attempt = send(brief_request(protocol_.path, body));
    if (attempt.fault == Kind::refused) {
      if (std::string other = body_of(greeting, check_tokens, attempt.reply.error); other != body) {
        attempt = send(brief_request(protocol_.path, std::move(other)));
      }
    }
    throw_if_hopeless(attempt);
  }

  Reply answer(const Request& request, const std::stop_token& stop) override {
    Reply spent;
    std::string complaints;
    HttpRequest http = long_request(body_of(request, options_.max_reply_tokens, complaints), stop);
    for (int count = 1, stalls = 0;; ++count) {
      Attempt attempt = send(http, request.system.size() + request.prompt.size());
      Reply& reply = attempt.reply;
      reply.id = request.id;
      spent.input_tokens = reply.input_tokens += spent.input_tokens;
      spent.output_tokens = reply.output_tokens += spent.output_tokens;
      spent.cached_tokens = reply.cached_tokens += spent.cached_tokens;
      if (attempt.fault && stop.stop_requested()) {
        return std::move(reply);
      }
      throw_if_hopeless(attempt, stop);
      if (attempt.fault == Kind::passing) {
        stalls += attempt.response.ending == Ending::stalled ? 1 : 0;
        if (count >= options_.attempts || stalls >= most_stalls ||
            attempt.response.retry_after > longest_wait) {
          throw_outage(attempt, count);
        }
        sleep_unless(stop, std::chrono::duration<double>(wait_after(attempt.response, count)));
        continue;
      }
      // What overflows may be the room for the reply that a protocol reserves when the user sets none.
      if (attempt.fault == Kind::refused ||
          (attempt.fault == Kind::overflow && options_.max_reply_tokens == 0)) {
        complaints += reply.error;
        std::string other = body_of(request, options_.max_reply_tokens, complaints);
        if (other != http.body) {
          http.body = std::move(other);
          continue;
        }
      }
      return std::move(reply);
    }
  }

 private:
  std::string body_of(const Request& request, int max_tokens, std::string_view complaints) const {
    return json_text(protocol_.body(model_, request, max_tokens, complaints));
  }

  HttpRequest request_to(std::string_view route, std::string body, double limit) const {
    std::vector<std::string> headers = protocol_.headers(key_);
    headers.emplace_back("Content-Type: application/json");
    // A proxy's loopback address is not ours, and a local model's prompts should not leave the machine.
    return {.url = address_.url(route),
            .headers = std::move(headers),
            .body = std::move(body),
            .time_limit = limit,
            .first_byte_limit = limit,
            .stall_limit = limit,
            .direct = address_.is_loopback()};
  }

  HttpRequest brief_request(std::string_view route, std::string body = "") const {
    return request_to(route, std::move(body), options_.check_limit);
  }

  HttpRequest long_request(std::string body, const std::stop_token& stop) const {
    HttpRequest http = request_to(protocol_.path, std::move(body), options_.time_limit);
    http.stop = stop;
    http.stall_limit = options_.stall_limit;
    // A server on a CPU is silent while it answers the requests before this one, and while it reads the
    // prompt.
    http.first_byte_limit = address_.is_loopback() ? options_.time_limit : options_.stall_limit;
    return http;
  }

  // A refusal proves nothing: a key may be allowed to ask and not to list.
  bool is_listed() const {
    const bool by_name = !protocol_.look_up_path.empty();
    const HttpResponse response =
        http_send(brief_request(by_name ? std::string(protocol_.look_up_path) + url_encoded(model_)
                                        : std::string(protocol_.list_path)));
    if (response.ending == Ending::unreachable && response.status != 407) {
      throw Error(fmt::format("{}: cannot reach it: {}\n  start the server, or correct {}",
                              address_.shown(""), response.failure, protocol_.url_variable));
    }
    if (response.status != 200) {
      return false;
    }
    // An alias is answered with the name that it stands for.
    return by_name ? !text_at(Json::parse(response.body, nullptr, false), "/id").empty()
                   : std::ranges::count(names_in(response), model_) > 0;
  }

  Attempt send(HttpRequest http, std::size_t prompt_bytes = 0) const {
    Stream stream(protocol_);
    http.take = [&](std::string_view bytes) { return stream.take(bytes); };
    Attempt attempt{.response = http_send(http)};
    stream.close();
    const HttpResponse& response = attempt.response;
    Reply& reply = attempt.reply = stream.reply();
    reply.cached_tokens = std::min(reply.cached_tokens, reply.input_tokens);
    reply.text = secrets_.hidden_in_reply(reply.text);
    const auto fail = [&](Kind kind, const std::string& error) {
      attempt.fault = kind;
      reply.error = secrets_.hidden_in_message(error).substr(0, longest_complaint);
    };
    if (response.ending == Ending::unreachable) {
      fail(response.status == 407 ? Kind::wrong_proxy : Kind::passing,
           "cannot reach it: " + response.failure);
    } else if (response.status >= 300) {
      const Complaint complaint = complaint_of(response.status, response.body);
      fail(complaint.kind,
           fmt::format("HTTP {}{}{}", response.status, complaint.words.empty() ? "" : ": ", complaint.words));
    } else if (!stream.error().empty()) {
      const Complaint complaint = complaint_of(0, stream.error());
      fail(complaint.kind, "the reply broke off: " + complaint.words);
    } else if (!stream.ended() &&
               (response.ending == Ending::stopped || response.ending == Ending::timed_out)) {
      reply.error = response.failure;
    } else if (!stream.ended()) {
      fail(Kind::passing,
           "the reply broke off: " + (response.failure.empty() ? "it has no end" : response.failure));
    } else if (stream.prompt_was_cut(prompt_bytes)) {
      reply.overflowed = true;
      reply.error =
          fmt::format("the server read only {} tokens of the prompt\n  start it with a larger context",
                      reply.input_tokens);
    } else if (trim(reply.text).empty() && !reply.truncated) {
      reply.error = "the reply is empty";
    }
    reply.overflowed |= attempt.fault == Kind::overflow;
    return attempt;
  }

  double wait_after(const HttpResponse& response, int count) const {
    // Limits on rates are by the minute, so those waits must add up to one.
    const double back_off = std::ldexp(options_.retry_seconds, response.status == 429 ? count : count - 1);
    if (response.retry_after > 0) {
      return response.retry_after + jitter() * std::min(response.retry_after, back_off);
    }
    return std::min(back_off * (1 + jitter()), longest_wait);
  }

  std::string where_and_what(const Attempt& attempt) const {
    return fmt::format("{}: {}", address_.shown(protocol_.path), attempt.reply.error);
  }

  [[noreturn]] void throw_outage(const Attempt& attempt, int count) const {
    const double asked = attempt.response.retry_after;
    throw Error(fmt::format(
        "{} ({})\n  {}, then resume the run", where_and_what(attempt),
        asked > longest_wait ? "it asks for a wait of " + duration_text(asked)
                             : "after " + count_text(static_cast<std::size_t>(count), "attempt"),
        attempt.response.ending == Ending::unreachable ? "start the server" : "wait for the service"));
  }

  void throw_if_hopeless(const Attempt& attempt, const std::stop_token& stop = {}) const {
    const std::string what = where_and_what(attempt);
    if (attempt.fault == Kind::no_credit) {
      throw Error(what + "\n  add credit to the account, then resume the run");
    }
    if (attempt.fault == Kind::wrong_key) {
      throw InputError(
          fmt::format("{}\n  set {} to a key that may use '{}'", what, protocol_.key_variable, model_));
    }
    if (attempt.fault == Kind::wrong_proxy) {
      throw InputError(what + "\n  put the proxy's user and password in http_proxy or https_proxy");
    }
    if (attempt.fault == Kind::wrong_name) {
      throw InputError(fmt::format("{}\n  {}", what, advice_on_name(stop)));
    }
  }

  std::string advice_on_name(const std::stop_token& stop) const {
    HttpRequest list = brief_request(protocol_.list_path);
    list.stop = stop;
    const std::string nearest = closest(model_, names_in(http_send(list)));
    if (nearest.empty() || nearest == model_) {
      return fmt::format("check the model's name, '{}', and that {} is like {}", model_,
                         protocol_.url_variable, protocol_.url_example);
    }
    return fmt::format("the service lists no '{}'; the closest is '{}'", model_,
                       secrets_.hidden_in_reply(nearest));
  }

  Protocol protocol_;
  std::string model_;
  ModelOptions options_;
  Address address_;
  std::string key_;
  Secrets secrets_;
};

}  // namespace

std::unique_ptr<Model> make_service(const Protocol& protocol, const std::string& model,
                                    const ModelOptions& options) {
  return std::make_unique<Service>(protocol, model, options);
}

}  // namespace kernhone
