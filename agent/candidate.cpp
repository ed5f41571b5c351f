#include "agent/candidate.hpp"

#include <fmt/core.h>

#include "llm/reply.hpp"
#include "repair/diagnose.hpp"

namespace kernhone {
namespace {

constexpr const char* terse_mark = ".short";

// How many of the failures were like an earlier one.
int repeats_among(const std::vector<Attempt>& failed) {
  std::vector<Trial> earlier;
  int repeats = 0;
  for (const Attempt& attempt : failed) {
    repeats += repeats_failure(attempt.standing(), earlier) ? 1 : 0;
    earlier.push_back(attempt.standing());
  }
  return repeats;
}

}  // namespace

Candidate::Candidate(Run& run, Search& search, std::string id, int round, Commission commission)
    : run_(run), search_(search), id_(std::move(id)), round_(round), commission_(std::move(commission)) {
  ask(false);
}

std::string Candidate::next_id() const {
  return failed_.empty() ? id_ : fmt::format("{}.fix{}", id_, failed_.size());
}

void Candidate::ask(bool terse) {
  request_id_ = next_id();
  Briefing briefing = search_.briefing();
  briefing.terse = terse || run_.exchanges.was_answered(request_id_ + terse_mark);
  request_id_ += briefing.terse ? terse_mark : "";
  stage_ = Stage::asked;
  run_.exchanges.ask(failed_.empty()
                         ? proposal_request(request_id_, briefing, commission_)
                         : repair_request(request_id_, briefing, failed_.back(), repeats_among(failed_) > 0));
}

Attempt Candidate::attempt_of(const Reply& reply) const {
  const std::optional<std::string> code = reply.usable() ? last_code_block(reply.text) : std::nullopt;
  const std::string strategy = strategy_of(reply.text);
  Attempt attempt{
      .id = reply.id,
      .round = round_,
      .proposal = {Origin::model, strategy.empty() ? "use a model's variant" : strategy, code.value_or("")},
      .idea = labelled_text(reply.text, "idea"),
      .drawn_from =
          search_.lessons().cited_in(labelled_text(reply.text, "lessons"), run_.exchanges.prompt_of(id_)),
      .rival = search_.best_speedup(round_ - 1)};
  // A repair's own words are often about the mending, unless it was told to change course.
  if (!failed_.empty() && !failed_.back().proposal.text.empty() && repeats_among(failed_) == 0) {
    attempt.proposal.strategy = failed_.back().proposal.strategy;
    attempt.idea = failed_.back().idea;
    attempt.drawn_from = failed_.back().drawn_from;
  }
  if (!code) {
    attempt.trials = {{.outcome = Outcome::malformed,
                       .detail = reply.truncated ? "the reply was cut off at its limit on length; write less"
                                                 : "the reply has no fenced code block"}};
  }
  return attempt;
}

void Candidate::hear(const Reply& reply) {
  stage_ = reply.pending ? Stage::pending : Stage::ended;
  if (reply.overflowed && !request_id_.ends_with(terse_mark)) {
    run_.progress(
        fmt::format("{}: the prompt does not fit the model's context; sending a shorter one", reply.id));
    ask(true);
  } else if (reply.overflowed) {
    run_.exchanges.note_unanswered();
    run_.progress(
        fmt::format("{}: the shorter prompt does not fit either; give the model more context", reply.id));
  } else if (!reply.error.empty() && run_.exchanges.is_open()) {
    run_.progress(fmt::format("{}: no reply: {}", reply.id, reply.error));
  }
  if (reply.pending || !reply.error.empty()) {
    return;
  }
  was_answered_ = true;
  const bool is_new = search_.find(reply.id) == nullptr;
  if (const Attempt* twin = is_new ? search_.try_first(attempt_of(reply)) : nullptr) {
    run_.progress(fmt::format("{}: the same code as {}", reply.id, twin->id));
    return;
  }
  stage_ = Stage::tried;
}

void Candidate::repair(bool is_past) {
  const Attempt* attempt = stage_ == Stage::tried ? search_.find(request_id_) : nullptr;
  if (attempt == nullptr || attempt->standing().passed()) {
    return;
  }
  stage_ = Stage::ended;
  failed_.push_back(*attempt);
  if (is_past && !run_.exchanges.was_asked(next_id())) {
    return;
  }
  if (repeats_among(failed_) > 1) {
    run_.progress(fmt::format("{}: it keeps failing in the same way, so it is given up", id_));
  } else if (std::ssize(failed_) <= run_.settings.repairs) {
    ask(false);
  }
}

}  // namespace kernhone
