#include "patch/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "patch/attribution.hpp"
#include "patch/comparison.hpp"
#include "patch/compilation.hpp"
#include "patch/demands.hpp"
#include "patch/series.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Tree = Workspace::Tree;

constexpr double least_gain = 1.02;
constexpr double least_loss = 1.01;
constexpr double least_coverage = 0.5;
// One run cannot tell a gain under this from noise, nor time kernels that take so little in all. An
// application that is quick is then run again.
constexpr double clear_gain = 1.15;
constexpr double brief_kernel = 1e-3;
constexpr double quick_application = 60;
// Of the whole run: a factor, and seconds on top of it.
constexpr double clear_slowdown = 1.25;
constexpr double starting_noise = 2;

// A project that is built for an older GPU than it runs on gets the original.
std::string demands_text(const Winner& winner) {
  const std::vector<std::string> demands = demands_of(winner).in_words();
  return demands.empty() ? "" : "; it needs a build with " + join(demands, ", ");
}

std::vector<Winner> first_of(const std::vector<Winner>& winners, std::size_t count) {
  return {winners.begin(), winners.begin() + static_cast<std::ptrdiff_t>(count)};
}

class Verifier {
 public:
  Verifier(Workspace& workspace, const VerifyOptions& options)
      : workspace_(workspace), project_(workspace.project()), options_(options) {}

  Verification run(std::vector<Winner> winners) {
    drop_refused(winners);
    try {
      sift(winners);
    } catch (const OutOfTime&) {
      return cut_short(std::move(winners));
    }
    if (winners.empty()) {
      return {.dropped = result_.dropped, .reason = "there is no patch"};
    }
    for (Winner& winner : winners) {
      add_evidence(winner);
    }
    result_.verified = result_.reason.empty();
    result_.kept = std::move(winners);
    return result_;
  }

 private:
  void sift(std::vector<Winner>& winners) {
    if (!winners.empty()) {
      find_what_can_be_done(winners);
    }
    keep_those_that_pass(winners, failure_of(winners));
    while (measures_ && !winners.empty()) {
      if (const std::optional<std::string> failure = application_failure(winners)) {
        suspects_application_ = true;
        keep_those_that_pass(winners, failure);
      } else if (all_help(winners)) {
        break;
      } else {
        options_.on_failure();
        keep_those_that_pass(winners, failure_of(winners));
      }
    }
  }

  Verification cut_short(std::vector<Winner> winners) const {
    const std::string reason = "the time limit came first";
    for (Winner& winner : winners) {
      winner.application_speedup.reset();
      winner.trial.evidence.checks_missing.push_back("the application's build, check and timing: " + reason);
    }
    return {.kept = std::move(winners), .dropped = result_.dropped, .reason = reason, .was_cut_short = true};
  }

  const ProjectText& text() { return text_ ? *text_ : text_.emplace(project_.root); }

  Series series_of(std::vector<Winner> winners) {
    if (winners.empty()) {
      return {};
    }
    const auto own = static_cast<std::ptrdiff_t>(winners.size());
    winners.insert(winners.end(), options_.elsewhere.begin(), options_.elsewhere.end());
    Series series = make_series(project_.root, text(), winners);
    std::erase_if(series.refused, [&](const auto& refusal) {
      return std::none_of(winners.begin(), winners.begin() + own,
                          [&](const Winner& each) { return each.kernel.id == refusal.first; });
    });
    return series;
  }

  std::string compiler_name() const { return fs::path(compiler_.at(0)).filename(); }

  void drop_refused(std::vector<Winner>& winners) {
    result_.dropped = series_of(winners).refused;
    std::erase_if(winners, [&](const Winner& winner) { return result_.dropped.contains(winner.kernel.id); });
  }

  Finished compile_sources(Tree tree, const std::vector<Winner>& winners) {
    for (const CompileCommand& command : options_.commands) {
      const std::string file = fs::path(command.file).lexically_relative(project_.root).string();
      const bool matters = std::ranges::any_of(winners, [&](const Winner& winner) {
        const auto is_here = [&](const LaunchSite& site) { return site.range.file == file; };
        return winner.kernel.file == file || !winner.kernel.file.ends_with(".cu") ||
               std::ranges::any_of(winner.kernel.launches, is_here);
      });
      if (Finished finished =
              matters ? workspace_.run_in(tree, trial_compilation(command, compiler_)) : Finished();
          !finished.ok()) {
        return finished;
      }
    }
    return {};
  }

  void find_what_can_be_done(const std::vector<Winner>& winners) {
    const bool has_build = !project_.build.empty();
    compiler_ = compiler_for(winners.front());
    if (!has_build && compiler_.empty()) {
      why_not_built_ = winners.front().kernel.flags.language == Language::opencl
                           ? "there was no --build command"
                           : "there was no GPU compiler";
    } else if (const Finished finished = has_build ? Finished() : compile_sources(Tree::base, winners);
               !finished.ok()) {
      why_not_built_ = compiler_name() + " cannot compile the sources even without it: " +
                       replace_all(first_error(finished), project_.root.string() + "/", "");
      options_.progress(
          fmt::format("warning: {} cannot compile the unpatched sources, so the patches are not built{}\n  "
                      "give --build, "
                      "or the flags that they need as --extra-arg",
                      compiler_name(), last_words(finished)));
    }
    measures_ = has_build && options_.has_gpu && !project_.application.empty();
    if (!options_.has_gpu) {
      result_.reason = "there is no GPU to run the application on";
    } else if (!has_build) {
      result_.reason = "there is no --build command to make the patched application";
    } else if (project_.check.empty()) {
      result_.reason = "there is no --check command";
    } else {
      options_.progress("running the check without patches");
      const Finished finished = workspace_.profile(Tree::base, shell_command(project_.check)).finished;
      checks_ = finished.ok();
      check_time_limit_ = 60 + 10 * finished.seconds;
      result_.reason = checks_ ? "" : fmt::format("the check {} even without patches", finished.ending());
    }
  }

  const std::optional<std::string>& unjudged_in(const Winner& winner) {
    const auto [known, is_new] = unjudged_.try_emplace(winner.kernel.id + "\n" + winner.proposal.text);
    if (is_new) {
      for (const Patch& patch : make_series(project_.root, text(), {&winner, 1}).patches) {
        known->second = unjudged_use(project_.root, winner, patch.files, options_.reread);
      }
    }
    return known->second;
  }

  std::optional<std::string> failure_of(const std::vector<Winner>& winners) {
    for (const Winner& winner : winners) {
      if (const std::optional<std::string>& use = unjudged_in(winner)) {
        return use;
      }
    }
    if (!why_not_built_.empty() || winners.empty()) {
      return std::nullopt;
    }
    options_.progress(
        fmt::format("building{} with {} applied", checks_ ? " and checking" : "",
                    winners.size() == 1 ? "1 patch" : fmt::format("{} patches", winners.size())));
    timed_.reset();
    const Series series = series_of(winners);
    if (!series.refused.empty()) {
      return series.refused.begin()->second;
    }
    Finished built = workspace_.build_patched(series.patches.back().files);
    if (built.ok() && project_.build.empty()) {
      built = compile_sources(Tree::patched, winners);
    }
    if (!built.ok()) {
      return "the project does not build with its patch" + last_words(built);
    }
    if (checks_) {
      Command check = shell_command(project_.check);
      check.time_limit = check_time_limit_;
      checked_ = workspace_.profile(Tree::patched, check);
      if (!checked_.finished.ok()) {
        return fmt::format("with its patch, the check {}{}", checked_.finished.ending(),
                           last_words(checked_.finished));
      }
    }
    return suspects_application_ ? application_failure(winners) : std::nullopt;
  }

  Workspace::Recording time_application(Tree tree) {
    const double time_limit = 60 + 10 * workspace_.base_profile().finished.seconds;
    return workspace_.profile(tree, {.words = project_.application, .time_limit = time_limit},
                              project_.app_time_limit);
  }

  // It is run once for each build, and that run is the one that is timed.
  std::optional<std::string> application_failure(const std::vector<Winner>& winners) {
    if (!timed_) {
      options_.progress("timing the patched application");
      timed_ = time_application(Tree::patched);
    }
    const Workspace::Recording& base = workspace_.base_profile();
    // A launcher's own time is in no kernel's. The machine may have become busy, so both sides run again.
    double base_seconds = base.finished.seconds;
    const auto is_slower = [&] {
      return timed_->finished.ok() && !base.was_cut &&
             timed_->finished.seconds > clear_slowdown * base_seconds + starting_noise;
    };
    if (is_slower()) {
      const Finished again = time_application(Tree::base).finished;
      base_seconds = std::max(base_seconds, again.ok() ? again.seconds : 0);
      timed_ = time_application(Tree::patched);
    }
    if (is_slower()) {
      return fmt::format("with its patch, the application takes {} instead of {}",
                         duration_text(timed_->finished.seconds), duration_text(base_seconds));
    }
    if (const Finished& finished = timed_->finished; !finished.ok()) {
      return fmt::format("with its patch, the application {}{}", finished.ending(), last_words(finished));
    }
    // A run that is ended early would hide a hang.
    if (const double coverage =
            base.was_cut || timed_->was_cut ? compare({&base}, {&*timed_}, winners).coverage : 1;
        coverage < least_coverage) {
      return fmt::format("with its patch, the application got only {:.0f}% as far within --app-time-limit",
                         100 * coverage);
    }
    return std::nullopt;
  }

  // The first `good` of them pass together, and the first `bad` have this failure. Narrows that down to the
  // patch that makes the difference, whose index it returns.
  std::size_t first_at_fault(const std::vector<Winner>& winners, std::size_t good, std::size_t bad,
                             std::string& failure) {
    while (bad - good > 1) {
      const std::size_t middle = (good + bad) / 2;
      const std::optional<std::string> found = failure_of(first_of(winners, middle));
      (found ? bad : good) = middle;
      failure = found.value_or(failure);
    }
    return good;
  }

  // After a failure of all of them together. Those that are kept end up built.
  void keep_those_that_pass(std::vector<Winner>& winners, std::optional<std::string> failure) {
    if (failure) {
      options_.on_failure();
    }
    std::size_t good = 0;
    std::size_t tried = winners.size();
    for (std::size_t faults = 1; failure; ++faults) {
      // Patches that have passed can fail the next time, with a check that is not steady.
      good = first_at_fault(winners, good < tried ? good : 0, tried, *failure);
      replace_or_drop(winners, good, *failure);
      // Halving is wasted where many fail, so then the steps start as long as the faults are apart.
      std::size_t step = faults < 2 ? winners.size() : std::max<std::size_t>(1, good / faults);
      for (failure.reset(); !failure; step *= 2) {
        tried = std::min(good + step, winners.size());
        failure = failure_of(first_of(winners, tried));
        if (!failure && tried == winners.size()) {
          return;
        }
        good = failure ? good : tried;
      }
    }
  }

  void replace_or_drop(std::vector<Winner>& winners, std::size_t index, const std::string& failure) {
    Winner& winner = winners[index];
    const std::string id = winner.kernel.id;
    // If the bit-exact one fails too, the first failure is the one to tell.
    const auto [first, is_first] = first_failures_.try_emplace(id, failure);
    if (auto exact =
            is_first && !winner.trial.evidence.bit_exact ? options_.fallback(winner) : std::nullopt) {
      winner = std::move(*exact);
    } else {
      result_.dropped[id] = first->second;
      winners.erase(winners.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }

  // A profile cannot show this of a splice, whose new code has the name of the original behind its #else.
  bool is_compiled_out(const Winner& winner) const {
    const Demands demands = demands_of(winner);
    return !demands.arch_condition().empty() && !options_.commands.empty() &&
           std::ranges::none_of(options_.commands,
                                [&](const CompileCommand& command) { return may_meet(command, demands); });
  }

  bool has_run(const Winner& winner, const Workspace::Recording& recording) const {
    const bool is_splice = parse_variant(winner.proposal.text).plan.empty();
    return std::ranges::any_of(parts_of(recording.profile, winner), &Part::is_new) &&
           !(is_splice &&
             (winner.kernel.flags.language == Language::opencl ? !has_built_splice(recording.profile, winner)
                                                               : is_compiled_out(winner)));
  }

  // Drops those that do not, after which the rest have to be built and measured again.
  bool all_help(std::vector<Winner>& winners) {
    const Workspace::Recording& base = workspace_.base_profile();
    const Workspace::Recording& patched = *timed_;
    KernelTimes times = compare({&base}, {&patched}, winners);
    const std::vector<double>& before = times.before;
    const std::vector<double>& after = times.after;
    std::pair wall(base.finished.seconds, patched.finished.seconds);
    const auto is_slower_in_all = [&] { return after.back() > least_loss * before.back(); };
    // The first run of an OpenCL application also fills its driver's cache of compiled code.
    bool unclear = is_slower_in_all() || winners.front().kernel.flags.language == Language::opencl;
    for (std::size_t i = 0; i < winners.size(); ++i) {
      unclear = unclear || after[i] < brief_kernel ||
                (before[i] < clear_gain * after[i] && after[i] < clear_gain * before[i]);
    }
    if (unclear && base.finished.seconds < quick_application) {
      const Workspace::Recording base_again = time_application(Tree::base);
      if (const Workspace::Recording again = time_application(Tree::patched);
          base_again.finished.ok() && again.finished.ok()) {
        times = compare({&base, &base_again}, {&patched, &again}, winners);
        wall = {std::min(wall.first, base_again.finished.seconds),
                std::min(wall.second, again.finished.seconds)};
      }
    }
    // The last first, as they may be erased.
    std::map<std::size_t, std::string, std::greater<>> no_gains;
    for (std::size_t i = 0; i < winners.size(); ++i) {
      Winner& winner = winners[i];
      winner.application_speedup = after[i] > 0 ? before[i] / after[i] : 0;
      if (!has_run(winner, patched)) {
        result_.dropped[winner.kernel.id] =
            "its new code never ran in the application" + demands_text(winner);
      } else if (*winner.application_speedup < least_gain) {
        no_gains[i] =
            fmt::format("{:.2f}x alone, but {:.2f}x in the application{}", winner.trial.timing.speedup(),
                        *winner.application_speedup, demands_text(winner));
      }
    }
    result_.kernel_speedup = before.back() / after.back();
    // Anything beyond the kernel time that was saved is noise, such as a first run's cold file cache.
    wall.first = std::min(wall.first, wall.second + std::max(before.back() - after.back(), 0.0));
    result_.wall_speedup =
        base.was_cut || patched.was_cut ? std::nullopt : std::optional(wall.first / wall.second);
    const auto is_dropped = [&](const Winner& winner) { return result_.dropped.contains(winner.kernel.id); };
    // A patch can slow the kernels after it, through what it leaves in the cache. Nothing tells which one
    // did.
    if (no_gains.empty() && std::ranges::none_of(winners, is_dropped) && is_slower_in_all()) {
      const auto saving = [&](std::size_t i) { return before[i] - after[i]; };
      const Winner& least = winners[std::ranges::min(std::views::iota(0UL, winners.size()), {}, saving)];
      result_.dropped[least.kernel.id] =
          fmt::format("{:.2f}x in the application, but its kernels together were {:.2f}x",
                      *least.application_speedup, *result_.kernel_speedup);
    }
    for (const auto& [index, failure] : no_gains) {
      replace_or_drop(winners, index, failure);
    }
    return std::erase_if(winners, is_dropped) == 0 && no_gains.empty();
  }

  void add_evidence(Winner& winner) {
    Evidence& evidence = winner.trial.evidence;
    winner.why_not_built = why_not_built_;
    if (why_not_built_.empty()) {
      evidence.checks.emplace_back(project_.build.empty() ? compiler_name() + " compiles the patched sources"
                                                          : "the patched project builds");
    } else {
      evidence.checks_missing.push_back("a build with a GPU compiler" +
                                        (compiler_.empty() ? "" : ": " + why_not_built_));
    }
    if (!measures_ && is_compiled_out(winner)) {
      const std::string what = "the project's -arch leaves the new code out" + demands_text(winner);
      options_.progress(fmt::format("warning: {}: {}", winner.kernel.id, what));
      evidence.checks_missing.push_back("a build of the new code: " + what);
    }
    if (!checks_) {
      evidence.checks_missing.push_back("the application's own check: " + result_.reason);
    } else if (!has_run(winner, checked_)) {
      result_.reason = fmt::format("the check does not run the new code of {}", winner.kernel.id);
      evidence.checks_missing.emplace_back(
          "the application's own check: it passes, but does not run the new code");
    } else {
      evidence.checks.push_back(
          fmt::format("`{}` passes with and without the patches, and runs the new code", project_.check));
    }
    if (!measures_) {
      evidence.checks_missing.emplace_back("timing in the application");
    }
  }

  Workspace& workspace_;
  const Project& project_;
  const VerifyOptions& options_;
  std::optional<ProjectText> text_;
  std::vector<std::string> compiler_;
  std::string why_not_built_;
  bool checks_ = false;
  bool measures_ = false;
  // Once it has failed, it is run for each build.
  bool suspects_application_ = false;
  double check_time_limit_ = 0;
  Workspace::Recording checked_;
  std::optional<Workspace::Recording> timed_;
  // By Kernel::id.
  std::map<std::string, std::string> first_failures_;
  // By Kernel::id and the variant.
  std::map<std::string, std::optional<std::string>> unjudged_;
  Verification result_;
};

}  // namespace

Verification verify(Workspace& workspace, std::vector<Winner> winners, const VerifyOptions& options) {
  return Verifier(workspace, options).run(std::move(winners));
}

}  // namespace kernhone
