#include <fmt/core.h>

#include <chrono>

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

Variant read_variant(const std::string& path) {
  if (!fs::exists(path) || fs::is_directory(path)) {
    throw InputError(
        fmt::format("{}: there is no such file\n  name the MEP's folder, and then the variant's file", path));
  }
  return parse_variant(read_text(path, variant_size_limit), path);
}

// A variant and the MEP to judge it on. Text that is no variant of that kernel is bad input, not a verdict.
struct Subject {
  explicit Subject(const Arguments& arguments) : variant(read_variant(arguments.variant)) {
    Mep mep = read_mep(arguments.mep);
    try {
      check_fit(mep.kernel, variant);
    } catch (const InputError& error) {
      throw InputError(replace_all(error.what(), "variant.cu", arguments.variant));
    }
    const Settings& settings = arguments.settings;
    const Accuracy accuracy =
        read_project_file(fs::current_path()).accuracy_of(mep.kernel.id, settings.exact);
    const RunnerOptions options{choose_backend(settings.device, mep.kernel.flags.language),
                                choose_target_gpu(settings.target_gpu, platform_of(mep.kernel.flags)),
                                accuracy};
    runner = std::make_unique<Runner>(std::move(mep), options);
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
  Evidence evidence = trial.evidence;
  std::ranges::copy(read_gaps(arguments.mep), std::back_inserter(evidence.checks_missing));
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
  const auto judged = [&](const Trial& trial) {
    best = std::max(best, trial.passed() ? trial.timing.low : 0);
    show_progress(fmt::format("{}: {}", config_text(trial.config),
                              trim(first_lines(trial.passed() && !trial.detail.empty()
                                                   ? trial.detail
                                                   : reason_of(trial, arguments, runner.device()),
                                               1))));
  };
  const auto evaluate = [&](std::span<const Config> configs) {
    return runner.measure(variant, configs, best, judged);
  };
  TuneOptions options{.batch = std::max<std::size_t>(core_count(), 4), .whole_batch = SIZE_MAX};
  const auto began = std::chrono::steady_clock::now();
  options.budget = arguments.settings.configurations > 0 ? arguments.settings.configurations : options.budget;
  const std::vector<Trial> trials =
      tune(variant, [&](const Config& config) { return runner.admits(variant, config); }, evaluate, options);
  if (trials.empty()) {
    throw InputError(
        fmt::format("{}: no configuration meets its `require` lines\n  loosen them, or add values to `tune`",
                    arguments.variant));
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  show_progress(fmt::format("evaluated {} in {:.2f} s", count_text(trials.size(), "configuration"), seconds));
  if (!arguments.output.empty()) {
    write_file(arguments.output, t4_json(trials, runner.device()));
  }
  const Trial* winner = best_trial(trials);
  return show(
      winner != nullptr ? runner.confirm(variant, runner.examine(variant, winner->config)) : trials[0],
      arguments, runner);
}

}  // namespace kernhone
