#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "llm/model.hpp"
#include "record/record.hpp"

namespace kernhone {

// A run's dealings with its model. Requests go out in the background, within the limits on tokens and cost,
// and a reply is in the record before anyone reads it, so none is paid for twice.
class Exchanges {
 public:
  // `folder` holds the record. A `model` that is given takes the place of the one that the settings name,
  // and is never taken to be down.
  Exchanges(const fs::path& folder, const Settings& settings, std::unique_ptr<Model> model = nullptr);

  bool has_model() const { return model_ != nullptr; }
  std::string server() const { return model_->server(); }
  bool was_asked(const std::string& id) const;
  bool was_answered(const std::string& id) const;
  // As it is on record, or "".
  std::string prompt_of(const std::string& id) const;
  // False once a limit is reached or the service has failed. Stored replies still come.
  bool is_open() const;
  // Whether a request would go out at once.
  bool has_room() const;
  Usage usage() const;

  // Returns at once. A prompt that is on record is sent as it was, so a reply answers the text that was
  // shown.
  void ask(const Request& request);
  // The replies that have come since the last call, after up to `seconds` if there is none. Each request gets
  // one, which has an error if it was never sent. Throws if the model's name, key or command is wrong.
  std::vector<Reply> take(double seconds);
  // Gives up the requests under way.
  void close(const std::string& reason);
  // A request got no reply that `resume` might get.
  void note_unanswered();
  // Throws Waiting if any reply that was taken is pending.
  void require_replies() const;

  // All of the above: a reply for each request, in their order.
  std::vector<Reply> ask_all(const std::vector<Request>& requests);

 private:
  void serve(const std::stop_token& stop);
  bool is_spent(std::size_t unanswered) const;
  void send(Exchange exchange, std::unique_lock<std::mutex>& lock);
  void keep(Exchange exchange, Reply reply);

  const fs::path folder_;
  const Settings settings_;
  const bool has_stand_in_;
  const std::unique_ptr<Model> model_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Record record_;
  Usage usage_;
  std::deque<Exchange> queue_;
  std::size_t under_way_ = 0;
  std::vector<Reply> arrived_;
  std::vector<Reply> pending_;
  bool has_answered_ = false;
  int failures_in_a_row_ = 0;
  std::exception_ptr mistake_;
  std::stop_source closing_;
  // Last, so that they end before the rest does.
  std::vector<std::jthread> senders_;
};

// Throws InputError if the settings name no model that can be asked, or limit a cost without prices.
std::unique_ptr<Model> model_of(const Settings& settings, const fs::path& folder = {});

}  // namespace kernhone
