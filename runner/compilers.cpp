#include "runner/compilers.hpp"

#include "support/error.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr double time_limit = 300;
// How soon a compilation that nobody wants any more is given up.
constexpr double patience = 0.05;
// A compiler's library is not written to run for ever, and may leak.
constexpr int most_uses = 200;

// Where it costs little, a core is left for the worker that keeps the device busy.
std::size_t most_processes() { return core_count() > 4 ? core_count() - 1 : core_count(); }

class CompilerProcess {
 public:
  Binary compile(const Compilation& compilation, const std::stop_token& stop, bool may_retry = true) {
    if (!server_ || ++uses_ == most_uses) {
      server_.emplace(Command{.words = {kernhone_program().string(), "worker", "--compile"}});
      uses_ = 0;
    }
    server_->channel().send(pack(compilation));
    bool ready = false;
    for (int i = 0; i * patience < time_limit && !ready && !stop.stop_requested(); ++i) {
      ready = server_->channel().ready(patience);
    }
    if (const auto answer = ready ? server_->channel().receive() : std::nullopt) {
      const Json message = unpack(*answer);
      if (message.contains("error")) {
        throw Error(message["error"].get<std::string>());
      }
      Binary binary = message.at("answer");
      require_room(binary.ok ? "" : binary.log);
      return binary;
    }
    Finished finished = server_->stop();
    server_.reset();
    finished.timed_out = !ready;
    if (may_retry && finished.was_ended_from_outside()) {
      return compile(compilation, stop, false);
    }
    if (finished.signal == 0) {
      throw Error("the compiler " + finished.ending() + "\n" + last_lines(finished.errors, 5));
    }
    return {.log = "the compiler " + finished.ending()};
  }

 private:
  std::optional<Server> server_;
  int uses_ = 0;
};

}  // namespace

std::future<Binary> Compilers::start(Compilation compilation) {
  const std::scoped_lock lock(mutex_);
  std::future<Binary> binary = tasks_.emplace_back(Task{std::move(compilation)}).binary.get_future();
  if (++unfinished_ > threads_.size() && threads_.size() < most_processes()) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
  wanted_.notify_one();
  return binary;
}

void Compilers::work(const std::stop_token& stop) {
  CompilerProcess process;
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [&] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    try {
      task.binary.set_value(process.compile(task.compilation, stop));
    } catch (...) {
      task.binary.set_exception(std::current_exception());
    }
    lock.lock();
    --unfinished_;
  }
}

}  // namespace kernhone
