#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace kernhone {

struct Request {
  // Unique in a run, the same when the run is resumed, and safe as a file's name.
  std::string id;
  // Services cache it, so it should be the same in many requests.
  std::string system;
  std::string prompt;
  // How many bytes at the start of `prompt` other requests share, and a service may cache too.
  std::size_t shared_bytes = 0;
};

struct Reply {
  std::string id;
  std::string text;
  // 0 where the model does not say.
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  // The part of the input that the service had cached.
  std::int64_t cached_tokens = 0;
  // It was cut off at the limit on its length, so its code must not be compiled.
  bool truncated = false;
  // It has not been written yet: ask again, with the same request, when the run is resumed.
  bool pending = false;
  // Something that the user should be told about a pending reply, or "".
  std::string note;
  // Why this request got no answer, or "".
  std::string error;
  // With `error`: the prompt does not fit the model's context, and a shorter one may.
  bool overflowed = false;

  bool usable() const { return !truncated && !pending && error.empty(); }
};

class Model {
 public:
  virtual ~Model() = default;

  // Throws InputError for a wrong key or model name, and Error if there is no server. Quick, and costs a few
  // tokens at most.
  virtual void check() {}
  // The server that prompts go to, with nothing secret in it, or "".
  virtual std::string server() const { return ""; }

  // Several threads may call it at once. Once `stop` is requested it soon returns, with an error. What no
  // other request could get past either throws: InputError for a wrong key or model name, and Error for a
  // service that stays down through every retry or has no credit left.
  virtual Reply answer(const Request& request, const std::stop_token& stop) = 0;
};

struct ModelOptions {
  // Where `folder` keeps prompts and replies: RUN/exchange.
  fs::path exchange_folder;
  // For one reply, thinking included. 0 leaves it to the service, where its protocol allows that.
  int max_reply_tokens = 0;
  // For one attempt at one request, in seconds.
  double time_limit = 1800;
  // The longest that a service may send nothing, in seconds. One on this machine may take `time_limit` to
  // begin.
  double stall_limit = 600;
  int attempts = 6;
  // Before the second attempt, unless the service names a time. It doubles with each attempt.
  double retry_seconds = 1;
  // For each of the requests of Model::check, in seconds.
  double check_limit = 15;
};

// `spec` is openai/NAME, anthropic/NAME, command:CMD, folder, or none, for which the result is null.
// Contacts nothing. Throws InputError for another spec, or if the endpoint is not set.
std::unique_ptr<Model> make_model(std::string_view spec, const ModelOptions& options);

}  // namespace kernhone
