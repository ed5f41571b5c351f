#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace kernhone {

struct Request {
  // Unique in a run, the same when the run is resumed, and safe as a file's name.
  std::string id;
  // Services cache it, so it should be the same in many requests.
  std::string system;
  std::string prompt;
};

struct Reply {
  std::string id;
  std::string text;
  // 0 where the model does not say.
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  // It was cut off at the limit on its length, so its code must not be compiled.
  bool truncated = false;
  // It has not been written yet: ask again, with the same request, when the run is resumed.
  bool pending = false;
  // Something that the user should be told about a pending reply, or "".
  std::string note;
  // Why this request got no answer, or "".
  std::string error;

  bool usable() const { return !truncated && !pending && error.empty(); }
};

// Called as each reply that is not pending arrives, from any thread, but one call at a time.
using OnReply = std::function<void(const Reply&)>;

class Model {
 public:
  virtual ~Model() = default;

  // A reply for each request, in their order. What no request can get past, such as a wrong key or model
  // name (InputError) or no server (Error), throws once the requests under way have ended.
  virtual std::vector<Reply> ask(const std::vector<Request>& requests, const OnReply& on_reply) = 0;
};

struct ModelOptions {
  // Where `folder` keeps prompts and replies: RUN/exchange.
  fs::path exchange_folder;
  // For one reply, thinking included. 0 leaves it to the service, where its protocol allows that.
  int max_reply_tokens = 0;
  std::size_t concurrency = 4;
  // For one attempt at one request, in seconds.
  double time_limit = 1800;
  int attempts = 6;
  // Before the second attempt, unless the service names a time. It doubles with each attempt.
  double retry_seconds = 1;
};

// `spec` is openai/NAME, anthropic/NAME, command:CMD, folder, or none, for which the result is null.
// Contacts nothing. Throws InputError for another spec, or if the endpoint is not set.
std::unique_ptr<Model> make_model(std::string_view spec, const ModelOptions& options);

}  // namespace kernhone
