#include "agent/rounds.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "llm/reply.hpp"
#include "repair/diagnose.hpp"

namespace kernhone {
namespace {

constexpr int repair_attempts = 2;

// One candidate, through its repairs.
struct Thread {
  Search* search = nullptr;
  std::string id;
  Request request;
  std::string strategy;
  std::vector<Trial> failures;
};

Attempt attempt_of(const Thread& thread, const Reply& reply, int round) {
  const std::optional<std::string> code = reply.usable() ? last_code_block(reply.text) : std::nullopt;
  std::string strategy = thread.strategy.empty() ? strategy_of(reply.text) : thread.strategy;
  Attempt attempt{reply.id,
                  round,
                  {Origin::model, strategy.empty() ? "use a model's variant" : strategy, code.value_or("")}};
  if (!code) {
    attempt.trials = {{.outcome = Outcome::malformed,
                       .detail = reply.truncated ? "the reply was cut off at its limit on length; write less"
                                                 : "the reply has no fenced code block"}};
  }
  return attempt;
}

void judge_replies(Run& run, std::deque<Search>& searches, const std::vector<Thread>& threads, int round) {
  std::vector<Request> requests(threads.size());
  std::ranges::transform(threads, requests.begin(), &Thread::request);
  const std::vector<Reply> replies = run.ask(requests);
  for (Search& search : searches) {
    std::vector<Attempt> attempts;
    for (std::size_t i = 0; i < threads.size(); ++i) {
      if (threads[i].search == &search && replies[i].error.empty()) {
        attempts.push_back(attempt_of(threads[i], replies[i], round));
      } else if (threads[i].search == &search) {
        run.progress(fmt::format("{}: no reply: {}", replies[i].id, replies[i].error));
      }
    }
    search.judge(std::move(attempts));
    search.rest();
  }
}

// Returns whether there is anything to repair.
bool ask_for_repair(Thread& thread, int number) {
  const Attempt* attempt = thread.search->find(thread.request.id);
  if (attempt == nullptr || attempt->standing().passed() ||
      attempt->standing().outcome == Outcome::unsupported ||
      repeats_failure(attempt->standing(), thread.failures)) {
    return false;
  }
  thread.failures.push_back(attempt->standing());
  thread.strategy = attempt->proposal.text.empty() ? "" : attempt->proposal.strategy;
  thread.request =
      repair_request(fmt::format("{}.fix{}", thread.id, number), thread.search->briefing(), *attempt);
  return true;
}

}  // namespace

void model_round(Run& run, std::deque<Search>& searches, int round) {
  std::vector<Thread> threads;
  for (Search& search : searches) {
    for (int candidate = 0; candidate < run.settings.candidates; ++candidate) {
      const std::string id = fmt::format("{}.r{}.c{}", search.state().id, round, candidate + 1);
      threads.push_back(
          {&search, id,
           proposal_request(id, search.briefing(), (round - 1) * run.settings.candidates + candidate)});
    }
  }
  for (int repair = 1; !threads.empty(); ++repair) {
    judge_replies(run, searches, threads, round);
    std::vector<Thread> failed;
    for (Thread& thread : threads) {
      if (repair <= repair_attempts && run.may_search() && ask_for_repair(thread, repair)) {
        failed.push_back(std::move(thread));
      }
    }
    threads = std::move(failed);
  }
}

}  // namespace kernhone
