#include "agent/exchanges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// For a model that gives no counts.
constexpr std::size_t bytes_a_token = 4;
// A model that fails this many requests in a row is down.
constexpr int most_failures = 5;

Usage usage_of(const Request& request, const Reply& reply, const std::vector<double>& prices) {
  Usage usage{.calls = reply.error.empty() ? 1 : 0,
              .input_tokens = reply.input_tokens,
              .cached_tokens = reply.cached_tokens,
              .output_tokens = reply.output_tokens};
  if (reply.error.empty() && reply.input_tokens + reply.output_tokens == 0) {
    usage.estimated = true;
    usage.input_tokens =
        static_cast<std::int64_t>((request.system.size() + request.prompt.size()) / bytes_a_token);
    usage.output_tokens = static_cast<std::int64_t>(reply.text.size() / bytes_a_token);
  }
  if (!prices.empty()) {
    usage.cost = (prices[0] * static_cast<double>(usage.input_tokens - usage.cached_tokens) +
                  prices[1] * static_cast<double>(usage.output_tokens) +
                  prices[prices.size() > 2 ? 2 : 0] * static_cast<double>(usage.cached_tokens)) /
                 1e6;
  }
  return usage;
}

}  // namespace

std::unique_ptr<Model> model_of(const Settings& settings, const fs::path& folder) {
  std::unique_ptr<Model> model = make_model(
      settings.model, {.exchange_folder = folder / "exchange", .max_reply_tokens = settings.reply_tokens});
  if (model && settings.max_cost > 0 && settings.prices.empty()) {
    throw InputError(
        "--max-cost needs the model's prices\n  give --prices INPUT,OUTPUT, each for a million tokens");
  }
  return model;
}

Exchanges::Exchanges(const fs::path& folder, const Settings& settings, std::unique_ptr<Model> model)
    : folder_(folder),
      settings_(settings),
      has_stand_in_(model != nullptr),
      model_(model ? std::move(model) : model_of(settings, folder)),
      record_(Record::open(folder)) {
  for (const Exchange& exchange : record_.exchanges()) {
    // Runs from before tokens were counted have only the reply.
    const bool is_counted = !exchange.reply || exchange.usage.calls > 0 || !exchange.reply->error.empty();
    usage_.add(is_counted ? exchange.usage : usage_of(exchange.request, *exchange.reply, {}));
  }
  for (int i = 0; model_ && i < settings.requests; ++i) {
    senders_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
}

bool Exchanges::was_asked(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return record_.exchange(id).has_value();
}

bool Exchanges::was_answered(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const std::optional<Reply> reply = record_.exchange(id).value_or(Exchange()).reply;
  return reply && reply->error.empty();
}

std::string Exchanges::prompt_of(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return record_.exchange(id).value_or(Exchange()).request.prompt;
}

bool Exchanges::is_open() const {
  const std::scoped_lock lock(mutex_);
  return usage_.stopped.empty();
}

bool Exchanges::has_room() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size() + under_way_ < senders_.size();
}

Usage Exchanges::usage() const {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

void Exchanges::ask(const Request& request) {
  const std::scoped_lock lock(mutex_);
  Exchange exchange = record_.exchange(request.id).value_or(Exchange{request});
  if (exchange.reply && exchange.reply->error.empty()) {
    arrived_.push_back(*exchange.reply);
  } else {
    record_.store(exchange);
    queue_.push_back(std::move(exchange));
  }
  changed_.notify_all();
}

// Each of the `unanswered` is taken to use what the mean call has. Before the first, that could be anything.
bool Exchanges::is_spent(std::size_t unanswered) const {
  const auto reaches = [&](double used, double limit) {
    return limit > 0 && ((usage_.calls == 0 && unanswered > 0) ||
                         used + static_cast<double>(unanswered) * used / std::max(usage_.calls, 1) >= limit);
  };
  return reaches(static_cast<double>(usage_.tokens()), static_cast<double>(settings_.max_tokens)) ||
         reaches(usage_.cost, settings_.max_cost);
}

void Exchanges::serve(const std::stop_token& stop) {
  const std::stop_callback give_up(stop, [this] { closing_.request_stop(); });
  std::unique_lock lock(mutex_);
  const auto can_decide = [this] { return !queue_.empty() && (under_way_ == 0 || !is_spent(under_way_)); };
  while (changed_.wait(lock, stop, can_decide) && !stop.stop_requested()) {
    Exchange exchange = std::move(queue_.front());
    queue_.pop_front();
    if (usage_.stopped.empty() && is_spent(0)) {
      const bool by_tokens = settings_.max_tokens > 0 && usage_.tokens() >= settings_.max_tokens;
      usage_.stopped = fmt::format("--max-{} was reached", by_tokens ? "tokens" : "cost");
    }
    if (usage_.stopped.empty()) {
      send(std::move(exchange), lock);
    } else {
      arrived_.push_back({.id = exchange.request.id, .error = usage_.stopped});
    }
    changed_.notify_all();
  }
}

void Exchanges::send(Exchange exchange, std::unique_lock<std::mutex>& lock) {
  const std::string id = exchange.request.id;
  ++under_way_;
  try {
    lock.unlock();
    Reply reply = model_->answer(exchange.request, closing_.get_token());
    lock.lock();
    reply.id = id;
    keep(std::move(exchange), std::move(reply));
  } catch (const std::exception& error) {
    const bool from_model = !lock.owns_lock();
    if (from_model) {
      lock.lock();
    }
    // A key that is refused after it has worked has been withdrawn, and that is no reason to lose the night.
    if (!from_model || (dynamic_cast<const InputError*>(&error) != nullptr && !has_answered_)) {
      mistake_ = std::current_exception();
    }
    usage_.stopped = trim(first_lines(error.what(), 1));
    usage_.incomplete = true;
    arrived_.push_back({.id = id, .error = usage_.stopped});
  }
  --under_way_;
}

void Exchanges::keep(Exchange exchange, Reply reply) {
  if (reply.pending) {
    pending_.push_back(reply);
  } else {
    const Usage used = usage_of(exchange.request, reply, settings_.prices);
    exchange.usage.add(used);
    exchange.reply = reply;
    record_.store(exchange);
    usage_.add(used);
    // A folder's reply that cannot be read is for the user to mend, however many others could be.
    has_answered_ = has_answered_ || (reply.error.empty() && settings_.model != "folder");
    const bool failed = !reply.error.empty() && !reply.overflowed && !closing_.stop_requested();
    usage_.incomplete = usage_.incomplete || failed;
    failures_in_a_row_ = failed ? failures_in_a_row_ + 1 : 0;
    if (failures_in_a_row_ == most_failures && !has_stand_in_) {
      usage_.stopped = trim(first_lines(reply.error, 1));
    }
  }
  arrived_.push_back(std::move(reply));
}

std::vector<Reply> Exchanges::take(double seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return !arrived_.empty(); });
  if (mistake_) {
    std::rethrow_exception(mistake_);
  }
  return std::exchange(arrived_, {});
}

void Exchanges::close(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  usage_.stopped = usage_.stopped.empty() ? reason : usage_.stopped;
  usage_.incomplete = usage_.incomplete || !queue_.empty() || under_way_ > 0;
  closing_.request_stop();
}

void Exchanges::note_unanswered() {
  const std::scoped_lock lock(mutex_);
  usage_.incomplete = true;
}

void Exchanges::require_replies() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> missing;
  for (const Reply& reply : pending_) {
    missing.push_back(
        fmt::format("    {}.prompt.md{}", reply.id, reply.note.empty() ? "" : ": " + reply.note));
  }
  std::ranges::sort(missing);
  if (!missing.empty()) {
    throw Waiting(fmt::format(
        "waiting for replies to these prompts in {}:\n{}\n  save each reply beside its prompt as ID.reply.md",
        fs::proximate(folder_ / "exchange").string(), join(missing, "\n")));
  }
}

std::vector<Reply> Exchanges::ask_all(const std::vector<Request>& requests) {
  std::ranges::for_each(requests, [this](const Request& request) { ask(request); });
  std::vector<Reply> replies(requests.size());
  for (std::size_t taken = 0; taken < requests.size();) {
    for (Reply& reply : take(1)) {
      replies.at(std::ranges::find(requests, reply.id, &Request::id) - requests.begin()) = std::move(reply);
      ++taken;
    }
  }
  require_replies();
  return replies;
}

}  // namespace kernhone
