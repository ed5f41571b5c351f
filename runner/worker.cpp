#include "runner/worker.hpp"

#include <fmt/core.h>

#include <mutex>
#include <utility>

#include "support/error.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr int start_attempts = 8;

// A job starts many workers, and all lack the same.
void warn_once(const std::vector<std::string>& unprotected) {
  static std::once_flag warned;
  if (!unprotected.empty()) {
    std::call_once(warned, [&] {
      fmt::print(stderr, "warning: variants run without the whole sandbox\n{}\n",
                 indent(join(unprotected, "\n"), "  "));
    });
  }
}

}  // namespace

// The process ended or hung in this step.
struct Worker::Lost {
  Step step;
  bool hung = false;
  std::string ending;
  bool from_outside = false;
};

Worker::Worker(Job job, std::function<const Originals&(const DeviceInfo&)> originals,
               std::vector<std::string> wrapper)
    : job_(std::move(job)), originals_(std::move(originals)), wrapper_(std::move(wrapper)) {
  job_.device.scratch_folder = scratch_.path().string();
}

Worker::~Worker() = default;

Json Worker::receive() {
  for (Step step;;) {
    const bool hung = !server_->channel().ready(step.name.empty() ? silence_limit_ : step.time_limit);
    const std::optional<std::string> bytes = hung ? std::nullopt : server_->channel().receive();
    const Json message = bytes ? Json::from_cbor(*bytes, true, false) : Json();
    if (message.contains("step")) {
      step = message["step"];
      continue;
    }
    if (message.contains("answer")) {
      return message["answer"];
    }
    const Finished finished = server_->stop();
    server_.reset();
    if (message.contains("input_error")) {
      throw InputError(message["input_error"].get<std::string>());
    }
    if (message.contains("error")) {
      throw Error(message["error"].get<std::string>());
    }
    if (message.contains("failed_step")) {
      step.name = message["failed_step"];
    }
    throw Lost{step, hung,
               message.contains("addresses_taken")
                   ? "could not get the addresses that the application had"
                   : finished.ending() + "\n" + last_lines(finished.errors, 5),
               !hung && !bytes && finished.was_ended_from_outside()};
  }
}

void Worker::start() {
  Command command{.words = wrapper_};
  command.words.insert(command.words.end(), {kernhone_program().string(), "worker"});
  // A worker that runs kernels on the host is told no secrets.
  command.inherit_environment = backend_named(job_.backend).confine == nullptr;
  // It uses one stream, and each further queue makes a context slower to create.
  command.environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "1";
  for (int attempt = 1; !server_; ++attempt) {
    server_ = std::make_unique<Server>(command);
    has_originals_ = false;
    server_->channel().send(pack(job_));
    try {
      const Json answer = receive();
      device_ = answer.at("device").get<DeviceInfo>();
      answer.at("unprotected").get_to(unprotected_);
    } catch (const Lost& lost) {
      if (lost.hung || attempt == start_attempts) {
        throw Error(fmt::format("the {} worker {}", job_.backend, trim(lost.ending)));
      }
    }
  }
}

const DeviceInfo& Worker::device() {
  if (!device_) {
    start();
  }
  return *device_;
}

// Throws Lost only for the variant's own steps. The original's are left out of the next attempt.
Json Worker::ask(const Question& question) {
  for (bool may_retry = true;;) {
    start();
    if (!std::exchange(has_originals_, true)) {
      server_->channel().send(pack(originals_(*device_)));
    }
    server_->channel().send(pack(question));
    try {
      return receive();
    } catch (const Lost& lost) {
      // If it happens again, the variant is the likely cause: the system ends a process that takes all
      // memory.
      if (lost.from_outside && std::exchange(may_retry, false)) {
        continue;
      }
      const bool may_be_variant = lost.step.name.empty() && question.kind != Question::Kind::baseline;
      if (lost.step.name == variant_step || may_be_variant) {
        throw;
      }
      if (lost.step.name.empty() || !job_.failed_steps.insert(lost.step.name).second) {
        throw Error(fmt::format("the {} worker {} in {}", job_.backend,
                                lost.hung ? "hung" : trim(lost.ending),
                                lost.step.name.empty() ? "its own work" : lost.step.name));
      }
    }
  }
}

Baseline Worker::baseline(bool timed) { return ask({.kind = Question::Kind::baseline, .timed = timed}); }

Trial Worker::judge(const Question& question) {
  start();
  warn_once(unprotected_);
  try {
    Trial trial = ask(question);
    // A wild store may also have reached the reference copies.
    if (trial.outcome == Outcome::fault && device_->measured) {
      server_.reset();
    }
    return trial;
  } catch (const Lost& lost) {
    return {.config = question.config,
            .outcome = lost.hung ? Outcome::hang : Outcome::fault,
            .detail = lost.hung ? fmt::format("it did not end within {:.0f} s", lost.step.time_limit)
                                : fmt::format("the process that ran it {}", trim(lost.ending))};
  }
}

Survey Worker::survey() {
  try {
    return ask({.kind = Question::Kind::survey});
  } catch (const Lost& lost) {
    return {.failure = lost.hung ? "it does not end" : std::string(trim(lost.ending))};
  }
}

Reading Worker::observe(const Question& question) {
  start();
  if (!question.variant.empty()) {
    warn_once(unprotected_);
  }
  try {
    Reading checkup = ask(question);
    // A fault leaves a GPU's context unusable.
    if (checkup.launches.empty() && device_->measured) {
      server_.reset();
    }
    return checkup;
  } catch (const Lost&) {
    return {};
  }
}

std::optional<std::string> Worker::exercise(const Question& question) {
  try {
    ask(question);
  } catch (const Lost&) {
    return std::nullopt;
  }
  server_->channel().send("");
  // The stream ends when the wrapper does, and only then has it written its report.
  server_->channel().ready(30);
  return std::exchange(server_, nullptr)->stop().errors;
}

}  // namespace kernhone
