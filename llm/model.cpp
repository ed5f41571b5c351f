#include "llm/model.hpp"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "llm/providers.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Provider {
  std::string_view prefix;
  // What must follow the prefix, or "" if nothing may.
  std::string_view argument;
  std::unique_ptr<Model> (*make)(const std::string& name, const ModelOptions& options) = nullptr;
};

constexpr Provider providers[] = {
    {.prefix = "openai/", .argument = "NAME", .make = make_openai},
    {.prefix = "anthropic/", .argument = "NAME", .make = make_anthropic},
    {.prefix = "command:", .argument = "CMD", .make = make_command},
    {.prefix = "folder", .make = make_folder},
    {.prefix = "none"},
};

class ConcurrentModel : public Model {
 public:
  ConcurrentModel(std::function<Reply(const Request&)> answer, std::size_t concurrency)
      : answer_(std::move(answer)), concurrency_(concurrency) {}

  std::vector<Reply> ask(const std::vector<Request>& requests, const OnReply& on_reply) override {
    std::vector<Reply> replies(requests.size());
    std::atomic<bool> broken = false;
    std::mutex telling;
    const auto answer_one = [&](std::size_t i) {
      if (broken) {
        return;
      }
      try {
        replies[i] = answer_(requests[i]);
        replies[i].id = requests[i].id;
        if (on_reply) {
          const std::scoped_lock lock(telling);
          on_reply(replies[i]);
        }
      } catch (...) {
        broken = true;
        throw;
      }
    };
    parallel_for(requests.size(), answer_one, concurrency_);
    return replies;
  }

 private:
  std::function<Reply(const Request&)> answer_;
  std::size_t concurrency_;
};

}  // namespace

std::unique_ptr<Model> concurrent_model(std::function<Reply(const Request&)> answer,
                                        std::size_t concurrency) {
  return std::make_unique<ConcurrentModel>(std::move(answer), concurrency);
}

std::string whole_prompt(const Request& request) {
  return fmt::format("{}{}{}\n", trim(request.system), request.system.empty() ? "" : "\n\n",
                     trim(request.prompt));
}

std::unique_ptr<Model> make_model(std::string_view spec, const ModelOptions& options) {
  std::vector<std::string> forms;
  for (const Provider& provider : providers) {
    forms.push_back(fmt::format("{}{}", provider.prefix, provider.argument));
    if (!spec.starts_with(provider.prefix)) {
      continue;
    }
    const std::string name(trim(spec.substr(provider.prefix.size())));
    if (name.empty() == provider.argument.empty()) {
      return provider.make != nullptr ? provider.make(name, options) : nullptr;
    }
  }
  throw InputError(fmt::format("--model: '{}' names no model\n  give one of {}", spec, join(forms, ", ")));
}

}  // namespace kernhone
