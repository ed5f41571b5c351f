#include <fmt/core.h>

#include "cli/commands.hpp"
#include "mep/folder.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tuner/t4.hpp"
#include "tuner/tuner.hpp"

namespace kernhone {
namespace {

// A variant and the MEP to judge it on. Text that is no variant of that kernel is bad input, not a verdict.
struct Subject {
  explicit Subject(const Arguments& arguments)
      : variant(parse_variant(read_text(arguments.variant, variant_size_limit), arguments.variant)) {
    Mep mep = read_mep(arguments.mep);
    try {
      check_fit(mep.kernel, variant);
    } catch (const InputError& error) {
      throw InputError(replace_all(error.what(), "variant.cu", arguments.variant));
    }
    const Settings& settings = arguments.settings;
    const Accuracy accuracy =
        read_project_file(fs::current_path()).accuracy_of(mep.kernel.id, settings.exact);
    runner = std::make_unique<Runner>(
        std::move(mep), RunnerOptions{choose_backend(settings.device), settings.target_gpu, accuracy});
    if (const std::string& obstacle = runner->baseline().obstacle; !obstacle.empty()) {
      throw Error(fmt::format("{}: no variant can be judged on it: {}", arguments.mep, obstacle));
    }
  }

  Variant variant;
  std::unique_ptr<Runner> runner;
};

std::string reason_of(const Trial& trial, const Arguments& arguments, const DeviceInfo& device) {
  const Timing& timing = trial.timing;
  if (!trial.passed()) {
    return fmt::format("{}: {}", outcome_name(trial.outcome),
                       replace_all(trim(trial.detail), "variant.cu", arguments.variant));
  }
  return fmt::format("{:.2f}x, from {} to {}, {}", timing.speedup(), duration_text(timing.original),
                     duration_text(timing.variant),
                     device.measured ? fmt::format("on {} (99% interval {:.2f}x to {:.2f}x)", device.name,
                                                   timing.low, timing.high)
                                     : fmt::format("as an estimate ({})", device.name));
}

int show(const Trial& trial, const Arguments& arguments, Runner& runner) {
  if (trial.outcome == Outcome::unsupported) {
    throw Waiting(
        fmt::format("{}: {}\n  check it on a machine with a GPU", arguments.variant, trim(trial.detail)));
  }
  const Evidence& evidence = trial.evidence;
  const std::string_view verdict = verdict_name(verdict_of(trial));
  const std::string reason = reason_of(trial, arguments, runner.device());
  if (arguments.json) {
    fmt::print("{}", json_text({{"verdict", verdict},
                                {"reason", reason},
                                {"speedup", trial.passed() ? Json(trial.timing.speedup()) : Json()},
                                {"measured", runner.device().measured},
                                {"synthesised", runner.mep().synthesised()},
                                {"config", trial.config},
                                {"checks_missing", evidence.checks_missing}}));
    return trial.passed() ? Exit::done : Exit::failed;
  }
  std::string text = fmt::format("{}: {}\n", verdict, reason);
  if (trial.passed()) {
    text += trial.config.empty() ? "" : fmt::format("  configuration: {}\n", config_text(trial.config));
    text += fmt::format(
        "  matches on {} and {}, {}\n",
        count_text(evidence.workloads, runner.mep().synthesised() ? "synthesised workload" : "workload"),
        count_text(evidence.probes.size(), "probe"),
        evidence.bit_exact
            ? "bit for bit"
            : fmt::format("to {:.1e} (tolerance {:.1e})", evidence.largest_error, evidence.tolerance));
    for (const auto& [label, items] : {std::pair("checked", &evidence.checks),
                                       {"not checked", &evidence.checks_missing},
                                       {"note", &evidence.notes}}) {
      for (const std::string& item : *items) {
        text += fmt::format("  {}: {}\n", label, item);
      }
    }
  }
  fmt::print("{}", printable(text));
  return trial.passed() ? Exit::done : Exit::failed;
}

}  // namespace

int check_command(const Arguments& arguments) {
  const Subject subject(arguments);
  return show(subject.runner->check(subject.variant.text), arguments, *subject.runner);
}

int tune_command(const Arguments& arguments) {
  const Subject subject(arguments);
  Runner& runner = *subject.runner;
  const Variant& variant = subject.variant;
  if (const auto refusal = runner.screen(variant.text)) {
    return show(*refusal, arguments, runner);
  }
  double best = 0;
  const auto evaluate = [&](std::span<const Config> configs) {
    std::vector<Trial> trials = runner.measure(variant, configs, best);
    for (const Trial& trial : trials) {
      best = std::max(best, trial.timing.speedup());
      show_progress(fmt::format("{}: {}", config_text(trial.config),
                                trim(first_lines(reason_of(trial, arguments, runner.device()), 1))));
    }
    return trials;
  };
  TuneOptions options{.batch = std::max<std::size_t>(core_count(), 4)};
  options.budget = arguments.settings.configurations > 0 ? arguments.settings.configurations : options.budget;
  const std::vector<Trial> trials =
      tune(variant, [&](const Config& config) { return runner.admits(variant, config); }, evaluate, options);
  if (trials.empty()) {
    throw InputError(
        fmt::format("{}: no configuration meets its `require` lines\n  loosen them, or add values to `tune`",
                    arguments.variant));
  }
  if (!arguments.output.empty()) {
    write_file(arguments.output, t4_json(trials, runner.device()));
  }
  const Trial* winner = best_trial(trials);
  return show(
      winner != nullptr ? runner.confirm(variant, runner.examine(variant, winner->config)) : trials[0],
      arguments, runner);
}

}  // namespace kernhone
