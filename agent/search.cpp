#include "agent/search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mep/folder.hpp"
#include "patch/edits.hpp"
#include "repair/fixes.hpp"
#include "rewrites/rewrites.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tuner/tuner.hpp"

namespace kernhone {
namespace {

constexpr std::size_t patterns_tried = 2;
constexpr std::size_t variants_tuned = 3;
// Tuning seldom makes up for more than this.
constexpr double worth_tuning = 0.55;
// An estimate is too rough to vouch for less.
constexpr double least_estimated_gain = 1.15;

double speedup_of(const Attempt& attempt) {
  return attempt.standing().passed() ? attempt.standing().timing.speedup() : 0;
}

}  // namespace

Search::Search(Run& run, KernelState& state, PatternStore& patterns)
    : run_(run),
      state_(state),
      patterns_(patterns),
      mep_(read_mep(run.mep_folder(state.id))),
      situation_(situation_of(mep_.kernel, digest(run.root.string()), run.state.device.name)),
      attempts_(run.record.attempts(state.id, run.state.device.name)) {
  std::ranges::copy(traits_of(mep_.kernel, mep_.workloads), std::back_inserter(situation_.traits));
  lessons_ = patterns_.recall(situation_);
}

Runner& Search::runner() {
  if (!runner_) {
    runner_ = std::make_unique<Runner>(mep_, run_.runner_options(state_.id));
  }
  return *runner_;
}

bool Search::open() {
  if (attempts_.empty() || state_.seconds == 0) {
    const Baseline& baseline = runner().baseline();
    state_.seconds = baseline.seconds;
    state_.notes = baseline.notes;
    if (!baseline.obstacle.empty()) {
      state_.status = Status::skipped;
      state_.reason = baseline.obstacle;
      run_.progress(fmt::format("{}: skipped: {}", state_.id, state_.reason));
      return false;
    }
    run_.progress(fmt::format("{}: {} a launch{}{}", state_.id, duration_text(baseline.seconds),
                              run_.has_gpu() ? "" : " (estimated)",
                              baseline.reproduced ? "; replay reproduces the application's output" : ""));
  }
  return true;
}

std::vector<Attempt> Search::first_proposals() {
  std::vector<Proposal> proposals = propose_rewrites(mep_.kernel, mep_.workloads, run_.state.device);
  const std::size_t most = proposals.size() + patterns_tried;
  for (const Recalled& lesson : lessons_) {
    const std::optional<Proposal> adapted = adapt(lesson.pattern, mep_.kernel);
    if (adapted && proposals.size() < most &&
        std::ranges::count(proposals, adapted->text, &Proposal::text) == 0) {
      proposals.push_back(*adapted);
    }
  }
  std::vector<Attempt> attempts;
  for (Proposal& proposal : proposals) {
    if (std::ranges::none_of(attempts_, [&](const Attempt& known) {
          return known.round > 0 && known.proposal.text == proposal.text;
        })) {
      attempts.push_back(
          {fmt::format("{}.r0.{}", state_.id, digest(proposal.text).substr(0, 8)), 0, std::move(proposal)});
    }
  }
  return attempts;
}

const Attempt* Search::find(const std::string& id) const {
  const auto found = std::ranges::find(attempts_, id, &Attempt::id);
  return found != attempts_.end() ? &*found : nullptr;
}

void Search::save(const Attempt& attempt) { run_.record.store(state_.id, run_.state.device.name, attempt); }

double Search::best_speedup() const {
  double best = 1;
  for (const Attempt& attempt : attempts_) {
    best = std::max(best, speedup_of(attempt));
  }
  return best;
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
  std::ranges::move(fresh.empty() ? std::vector<Trial>() : runner().measure(variant, fresh, best_speedup()),
                    std::back_inserter(attempt.trials));
  std::vector<Trial> trials(configs.size());
  std::ranges::transform(configs, trials.begin(), [&](const Config& config) {
    return *std::ranges::find(attempt.trials, config, &Trial::config);
  });
  return trials;
}

void Search::tune_further(Attempt& attempt, std::size_t budget) {
  const Variant variant = parse_variant(attempt.proposal.text);
  TuneOptions options{.budget = budget, .batch = std::clamp<std::size_t>(core_count(), 4, 8)};
  for (const Recalled& lesson : lessons_) {
    if (lesson.pattern.won() && lesson.pattern.strategy == attempt.proposal.strategy &&
        !lesson.pattern.config.empty()) {
      options.seeds.push_back(lesson.pattern.config);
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

void Search::try_first(Attempt& attempt) {
  for (;;) {
    std::optional<Trial> refusal = runner().screen(attempt.proposal.text);
    if (const auto obstacle =
            refusal ? std::nullopt : patch_obstacle(mep_.kernel, parse_variant(attempt.proposal.text))) {
      refusal = {.outcome = Outcome::malformed, .detail = *obstacle};
    }
    if (refusal) {
      attempt.trials = {*refusal};
    } else {
      tune_further(attempt, 1);
    }
    const auto fixed = attempt.standing().passed()
                           ? std::nullopt
                           : mechanical_fix(mep_.kernel, attempt.proposal.text, attempt.standing());
    if (!fixed) {
      return;
    }
    attempt.proposal.text = *fixed;
    attempt.trials.clear();
  }
}

void Search::announce(const Attempt& attempt) const {
  const Trial& trial = attempt.standing();
  const std::string result =
      trial.passed() ? fmt::format("{:.2f}x{}", trial.timing.speedup(), run_.has_gpu() ? "" : " (estimated)")
                     : fmt::format("{}: {}", outcome_name(trial.outcome), trim(first_lines(trial.detail, 1)));
  run_.progress(fmt::format("{}: {} `{}`: {}", state_.id, origin_name(attempt.proposal.origin),
                            attempt.proposal.strategy, result));
}

void Search::judge(std::vector<Attempt> proposed) {
  const std::size_t known = attempts_.size();
  for (Attempt& attempt : proposed) {
    if (find(attempt.id) == nullptr && (run_.may_search() || attempt.round > 0)) {
      if (attempt.trials.empty()) {
        try_first(attempt);
      }
      save(attempts_.emplace_back(std::move(attempt)));
    }
  }
  const std::span<Attempt> added = std::span(attempts_).subspan(known);
  std::vector<Attempt*> ranked(added.size());
  std::ranges::transform(added, ranked.begin(), [](Attempt& attempt) { return &attempt; });
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const Attempt* attempt) { return speedup_of(*attempt); });
  const int usual = run_.has_gpu() ? 24 : 4;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    const bool is_close = i < variants_tuned && speedup_of(*ranked[i]) >= worth_tuning * best_speedup();
    if (is_close || ranked[i]->standing().outcome == Outcome::bad_launch) {
      tune_further(*ranked[i], run_.settings.configurations > 0 ? run_.settings.configurations : usual);
      save(*ranked[i]);
    }
    announce(*ranked[i]);
  }
  examine_best(false);
  std::ranges::for_each(added, [&](const Attempt& attempt) { remember(attempt); });
}

bool Search::is_faster(const Trial& trial) const {
  return verdict_of(trial) == Verdict::faster &&
         (run_.has_gpu() || trial.timing.speedup() >= least_estimated_gain);
}

Attempt* Search::best(bool exact) {
  Attempt* found = nullptr;
  for (Attempt& attempt : attempts_) {
    const bool fits = is_faster(attempt.standing()) && (!exact || attempt.standing().evidence.bit_exact);
    found = fits && (found == nullptr || speedup_of(attempt) > speedup_of(*found)) ? &attempt : found;
  }
  return found;
}

const Attempt* Search::leader() const { return const_cast<Search*>(this)->best(false); }

void Search::examine_best(bool exact) {
  for (Attempt* next = best(exact); next != nullptr && !next->examined; next = best(exact)) {
    next->examined = runner().examine(parse_variant(next->proposal.text), next->standing().config);
    save(*next);
    if (!next->examined->passed()) {
      announce(*next);
    }
  }
}

void Search::remember(const Attempt& attempt) {
  const Trial& trial = attempt.standing();
  Pattern pattern{.situation = situation_,
                  .strategy = attempt.proposal.strategy,
                  .gain = speedup_of(attempt),
                  .measured = run_.has_gpu(),
                  .config = trial.config,
                  .source = mep_.kernel.source,
                  .variant = attempt.proposal.text};
  if (!is_faster(trial)) {
    pattern.failure = trial.passed() ? "no faster" : outcome_name(trial.outcome);
  }
  // A gain that was not examined is not yet a lesson.
  if ((!pattern.won() || attempt.examined) && !attempt.proposal.text.empty()) {
    patterns_.remember(pattern);
  }
}

Briefing Search::briefing() const {
  return {run_.root, mep_, run_.state.device, state_, attempts_, leader(), lessons_};
}

std::optional<Winner> Search::conclude(bool exact) {
  for (examine_best(exact); best(exact) != nullptr && !best(exact)->confirmed; examine_best(exact)) {
    Attempt& next = *best(exact);
    next.confirmed =
        run_.has_gpu() ? runner().confirm(parse_variant(next.proposal.text), *next.examined) : *next.examined;
    save(next);
    remember(next);
    if (!next.confirmed->passed()) {
      announce(next);
    }
  }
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
  const Attempt& closest = *std::ranges::max_element(attempts_, {}, speedup_of);
  if (!closest.standing().passed()) {
    return fmt::format("{} tried, and none was right", count_text(attempts_.size(), "variant"));
  }
  return fmt::format("{} tried, and none was clearly faster; the best was {:.2f}x",
                     count_text(attempts_.size(), "variant"), speedup_of(closest));
}

}  // namespace kernhone
