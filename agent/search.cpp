#include "agent/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agent/prospects.hpp"
#include "mep/folder.hpp"
#include "patch/edits.hpp"
#include "patch/operator_body.hpp"
#include "repair/fixes.hpp"
#include "rewrites/rewrites.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tuner/tuner.hpp"

namespace kernhone {
namespace {

constexpr std::size_t rewrites_tuned = 3;
// Tuning seldom makes up for more than this. A model guesses its numbers, and its variant has been paid for.
constexpr double rewrite_worth_tuning = 0.55;
constexpr double reply_worth_tuning = 0.35;
// An estimate is too rough to vouch for less.
constexpr double least_estimated_gain = 1.15;
// In the logarithm of a speedup.
constexpr double telling_change = 0.25;

// Other numbers may well do.
bool exceeds_device(const Trial& trial) {
  return trial.outcome == Outcome::bad_launch ||
         (trial.outcome == Outcome::compile_error && contains(trial.detail, "too much shared data"));
}

}  // namespace

Search::Search(Run& run, KernelState& state, PatternStore& patterns)
    : run_(run),
      state_(state),
      mep_(read_mep(run.mep_folder(state.id))),
      lessons_(run, mep_, state, patterns) {
  std::ranges::move(run.record.attempts(state.id, run.state.device.name), std::back_inserter(attempts_));
}

Runner& Search::runner() {
  if (!runner_) {
    runner_ = std::make_unique<Runner>(mep_, run_.runner_options(state_.id));
  }
  return *runner_;
}

bool Search::open() {
  const auto skip = [&](const std::string& reason) {
    state_.status = Status::skipped;
    state_.reason = reason;
    run_.progress(fmt::format("{}: skipped: {}", state_.id, reason));
    return false;
  };
  if (const auto obstacle = functor_obstacle(mep_.kernel)) {
    return skip(*obstacle);
  }
  if (const auto obstacle = unchecked_obstacle(mep_.kernel)) {
    return skip(*obstacle);
  }
  if (!state_.bottleneck) {
    run_.status(state_.id + ": checking and timing the original");
    const Baseline& baseline = runner().baseline();
    state_.seconds = baseline.seconds;
    state_.notes = baseline.notes;
    if (!baseline.obstacle.empty()) {
      return skip(baseline.obstacle);
    }
    run_.progress(fmt::format("{}: {} a launch{}{}", state_.id, duration_text(baseline.seconds),
                              run_.has_gpu() ? "" : " (estimated)",
                              baseline.reproduced ? "; replay reproduces the application's output" : ""));
    has_counters_ = run_.exchanges.has_model();
    state_.bottleneck = runner().diagnose_original(has_counters_);
  }
  return true;
}

void Search::try_rewrites() {
  for (Proposal& proposal : propose_rewrites(mep_.kernel, mep_.workloads, run_.state.device)) {
    try_if_new({.proposal = std::move(proposal)});
  }
}

void Search::try_patterns() {
  for (Attempt& attempt : lessons_.inherited(attempts_)) {
    try_if_new(std::move(attempt));
  }
}

void Search::try_if_new(Attempt attempt) {
  attempt.id = fmt::format("{}.r0.{}", state_.id, digest(attempt.proposal.text).substr(0, 8));
  if (run_.may_search() && find(attempt.id) == nullptr) {
    try_first(std::move(attempt));
  }
}

const Attempt* Search::find(const std::string& id) const {
  const auto found = std::ranges::find(attempts_, id, &Attempt::id);
  return found != attempts_.end() ? &*found : nullptr;
}

void Search::save(const Attempt& attempt) { run_.record.store(state_.id, run_.state.device.name, attempt); }

double Search::best_speedup(std::optional<int> round) const { return best_speedup_of(attempts_, round); }

bool Search::is_amid_a_round() const {
  return std::ranges::any_of(attempts_,
                             [](const Attempt& attempt) { return attempt.untuned && attempt.round > 0; });
}

std::vector<Trial> Search::evaluate(Attempt& attempt, const Variant& variant,
                                    std::span<const Config> configs) {
  std::vector<Config> fresh;
  std::ranges::copy_if(configs, std::back_inserter(fresh), [&](const Config& config) {
    return std::ranges::count(attempt.trials, config, &Trial::config) == 0;
  });
  if (!fresh.empty() && !attempt.trials.empty() && !run_.may_search()) {
    return {};
  }
  const auto keep = [&](const Trial& trial) {
    attempt.trials.push_back(trial);
    if (attempt.untuned) {
      run_.record.store(state_.id, run_.state.device.name, attempt.id, trial);
    }
    run_.status(fmt::format("{}: `{}`, configuration {}; the best is {:.2f}x", state_.id,
                            attempt.proposal.strategy, attempt.trials.size(), best_speedup()));
  };
  if (!fresh.empty()) {
    runner().measure(variant, fresh, best_speedup(), keep);
  }
  std::vector<Trial> trials(configs.size());
  std::ranges::transform(configs, trials.begin(), [&](const Config& config) {
    return *std::ranges::find(attempt.trials, config, &Trial::config);
  });
  return trials;
}

std::size_t Search::configurations() const {
  const int usual = run_.has_gpu() ? 24 : 4;
  return run_.settings.configurations > 0 ? run_.settings.configurations : usual;
}

void Search::tune_further(Attempt& attempt, std::size_t budget) {
  const Variant variant = parse_variant(attempt.proposal.text);
  TuneOptions options{.budget = budget, .batch = std::clamp<std::size_t>(core_count(), 4, 8)};
  if (budget > 1 && !attempts_.empty()) {
    options.seeds = lessons_.seeds(attempt);
    // A variant keeps most of its parent's tunables.
    const Attempt& parent = *std::ranges::max_element(attempts_, {}, [&](const Attempt& other) {
      return other.round < attempt.round ? other.speedup() : 0;
    });
    if (parent.round < attempt.round) {
      options.seeds.push_back(parent.standing().config);
    }
  }
  const auto admissible = [&](const Config& config) { return runner().admits(variant, config); };
  tune(
      variant, admissible,
      [&](std::span<const Config> configs) { return evaluate(attempt, variant, configs); }, options);
  if (attempt.trials.empty()) {
    attempt.trials = {
        {.outcome = Outcome::malformed, .detail = "no configuration meets its `require` lines"}};
  }
}

void Search::judge_as_written(Attempt& attempt) {
  run_.status(fmt::format("{}: trying `{}`", state_.id, attempt.proposal.strategy));
  attempt.trials.clear();
  std::optional<Trial> refusal = runner().screen(attempt.proposal.text, attempt.proposal.keeps_statements);
  if (const auto obstacle =
          refusal ? std::nullopt : patch_obstacle(mep_.kernel, parse_variant(attempt.proposal.text))) {
    refusal = {.outcome = Outcome::malformed, .detail = *obstacle};
  }
  if (refusal) {
    attempt.trials = {*refusal};
    return;
  }
  tune_further(attempt, 1);
  if (exceeds_device(attempt.standing())) {
    tune_further(attempt, configurations());
  }
}

const Attempt* Search::try_first(Attempt attempt) {
  while (attempt.trials.empty()) {
    const auto text_of = [](const Attempt& known) { return known.proposal.text; };
    if (const auto twin = std::ranges::find(attempts_, attempt.proposal.text, text_of);
        twin != attempts_.end()) {
      return &*twin;
    }
    judge_as_written(attempt);
    if (const auto fixed = mechanical_fix(mep_.kernel, attempt.proposal.text, attempt.standing())) {
      attempt.proposal.text = *fixed;
      attempt.trials.clear();
    }
  }
  attempt.untuned = attempt.standing().passed();
  if (!attempt.untuned) {
    announce(attempt);
    remember(attempt);
  }
  save(attempts_.emplace_back(std::move(attempt)));
  return nullptr;
}

void Search::announce(const Attempt& attempt) const {
  const Trial& trial = attempt.standing();
  const std::string result =
      trial.passed() ? fmt::format("{:.2f}x{}", trial.timing.speedup(), run_.has_gpu() ? "" : " (estimated)")
                     : fmt::format("{}: {}", outcome_name(trial.outcome), trim(first_lines(trial.detail, 1)));
  run_.progress(fmt::format("{}: {} `{}`: {}", state_.id, origin_name(attempt.proposal.origin),
                            attempt.proposal.strategy, result));
}

void Search::end_tuning(Attempt& attempt) {
  attempt.untuned = false;
  announce(attempt);
  remember(attempt);
  save(attempt);
}

// Each step leaves the record such that a run which is resumed there takes the same next one.
void Search::settle() {
  std::vector<Attempt*> ranked;
  for (Attempt& attempt : attempts_) {
    if (attempt.untuned) {
      ranked.push_back(&attempt);
    }
  }
  std::ranges::stable_sort(ranked, std::greater(), &Attempt::speedup);
  for (std::size_t i = ranked.size(); i-- > rewrites_tuned;) {
    if (ranked[i]->round == 0) {
      end_tuning(*ranked[i]);
    }
  }
  for (Attempt* attempt : ranked) {
    if (!attempt->untuned) {
      continue;
    }
    if (attempt->speedup() / best_speedup() >=
        (attempt->round > 0 ? reply_worth_tuning : rewrite_worth_tuning)) {
      tune_further(*attempt, configurations());
    }
    end_tuning(*attempt);
  }
  crown(false);
}

bool Search::is_faster(const Trial& trial) const {
  return verdict_of(trial) == Verdict::faster &&
         (run_.has_gpu() || trial.timing.speedup() >= least_estimated_gain);
}

Attempt* Search::best(bool exact) {
  Attempt* found = nullptr;
  for (Attempt& attempt : attempts_) {
    const bool fits = is_faster(attempt.standing()) && (!exact || attempt.standing().evidence.bit_exact);
    found = fits && (found == nullptr || attempt.speedup() > found->speedup()) ? &attempt : found;
  }
  return found;
}

void Search::examine(Attempt& attempt) {
  run_.status(fmt::format("{}: checking `{}` in full", state_.id, attempt.proposal.strategy));
  attempt.examined = runner().examine(parse_variant(attempt.proposal.text), attempt.standing().config);
}

// A leader is confirmed before anything is built on it, as on a GPU that is where its races come out.
void Search::crown(bool exact) {
  for (Attempt* next = best(exact); next != nullptr && !next->confirmed; next = best(exact)) {
    if (next->examined) {
      next->confirmed = runner().confirm(parse_variant(next->proposal.text), *next->examined);
    } else {
      examine(*next);
    }
    note_checks(*next);
  }
}

void Search::note_checks(const Attempt& attempt) {
  const Trial* first = best_trial(attempt.trials);
  if (!attempt.standing().passed()) {
    announce(attempt);
  } else if (first != nullptr &&
             std::abs(std::log(attempt.speedup() / first->timing.speedup())) > telling_change) {
    run_.progress(fmt::format(
        "{}: `{}` is {:.2f}x when it is timed again, not {:.2f}x; is the device busy with other work?",
        state_.id, attempt.proposal.strategy, attempt.speedup(), first->timing.speedup()));
  }
  remember(attempt);
  save(attempt);
}

void Search::remember(const Attempt& attempt) {
  const Trial& trial = attempt.standing();
  const std::string failure = !trial.passed()                      ? std::string(outcome_name(trial.outcome))
                              : !is_faster(trial)                  ? "no faster"
                              : attempt.speedup() <= attempt.rival ? "no faster than the best before it"
                                                                   : "";
  // A gain that was not examined is not yet a lesson, and a slip in a reply's form says nothing of its idea.
  if ((!failure.empty() || attempt.examined) && !attempt.proposal.text.empty() &&
      trial.outcome != Outcome::malformed) {
    lessons_.remember(attempt, failure);
  }
}

std::vector<Attempt*> Search::examine_parents() {
  for (;;) {
    std::vector<Attempt*> faster;
    std::vector<Contender> contenders;
    for (Attempt& attempt : attempts_) {
      // The rewrites that lost have little to teach.
      if (&attempt == best(false) || (attempt.round > 0 && is_faster(attempt.standing()))) {
        faster.push_back(&attempt);
        contenders.push_back({attempt.speedup(), attempt.proposal.text});
      }
    }
    std::vector<Attempt*> chosen;
    std::ranges::transform(diverse_best(contenders), std::back_inserter(chosen),
                           [&](std::size_t i) { return faster[i]; });
    const auto unready = std::ranges::find_if(chosen, [](const Attempt* each) { return !each->examined; });
    if (unready == chosen.end()) {
      return chosen;
    }
    Attempt& attempt = **unready;
    examine(attempt);
    note_checks(attempt);
  }
}

std::vector<const Attempt*> Search::parents(int round) {
  // The model may have been named after the original was diagnosed.
  if (round == 1 && best(false) == nullptr && run_.has_gpu() && !has_counters_) {
    state_.bottleneck = runner().diagnose_original(true);
  }
  const std::vector<Attempt*> chosen = examine_parents();
  for (Attempt* attempt : chosen) {
    if (!attempt->bottleneck) {
      attempt->bottleneck = runner().diagnose(parse_variant(attempt->proposal.text), attempt->standing());
      save(*attempt);
    }
  }
  return {chosen.begin(), chosen.end()};
}

Briefing Search::briefing() const {
  return {run_.templates,    run_.root, mep_,
          run_.state.device, state_,    run_.runner_options(state_.id).accuracy,
          configurations(),  attempts_, best_speedup()};
}

std::optional<Winner> Search::conclude(bool exact) {
  if (run_.is_overdue()) {
    std::erase_if(attempts_, [&](const Attempt& attempt) {
      return !attempt.confirmed && is_faster(attempt.standing());
    });
  }
  crown(exact);
  rest();
  const Attempt* winner = best(exact);
  if (winner == nullptr) {
    return std::nullopt;
  }
  return Winner{.kernel = mep_.kernel,
                .proposal = winner->proposal,
                .trial = *winner->confirmed,
                .device = run_.state.device,
                .synthesised = mep_.synthesised()};
}

std::string Search::why_unchanged() const {
  if (attempts_.empty()) {
    return run_.may_search() ? "no built-in rewrite applies to it" : "the time limit came first";
  }
  const Attempt& closest = *std::ranges::max_element(attempts_, {}, &Attempt::speedup);
  if (std::ranges::all_of(
          attempts_, [](const Attempt& each) { return each.standing().outcome == Outcome::malformed; })) {
    return fmt::format("{} tried, and none can be used: {}", count_text(attempts_.size(), "variant"),
                       first_lines(closest.standing().detail, 1));
  }
  if (!closest.standing().passed()) {
    return fmt::format("{} tried, and none was right", count_text(attempts_.size(), "variant"));
  }
  return fmt::format("{} tried, and none was clearly faster; the best was {:.2f}x",
                     count_text(attempts_.size(), "variant"), closest.speedup());
}

}  // namespace kernhone
