#include <fmt/core.h>

#include <algorithm>

#include "kernel/toolkit.hpp"
#include "runner/runner.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Report {
  bool finished = false;
  // The first thing that it found, or "".
  std::string finding;
};

Report read_report(const std::optional<std::string>& output) {
  Report report;
  const std::vector<std::string> lines = lines_of(replace_all(output.value_or(""), "========= ", ""));
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    report.finished = report.finished || contains(line, "SUMMARY: 0 ") || contains(line, "(0 errors");
    if (report.finding.empty() && i + 1 < lines.size() &&
        (line.starts_with("Invalid ") || line.starts_with("Error: Race"))) {
      report.finding = fmt::format("{} {}", line, trim(lines[i + 1]));
    }
  }
  return report;
}

}  // namespace

void Runner::sanitize(const Question& question, Trial& trial) {
  const std::optional<Toolkit> toolkit = find_toolkit(mep_.kernel.flags.compiler);
  const auto program =
      find_program(toolkit ? (toolkit->root / "bin/compute-sanitizer").string() : "compute-sanitizer");
  std::vector<std::string> tools = {"memcheck"};
  if (contains(question.variant, "__shared__") || mep_.kernel.features.shared_memory) {
    tools.emplace_back("racecheck");
  }
  for (const std::string& tool : tools) {
    const auto watch = [&](Question::Kind kind) {
      Question exercise = question;
      exercise.kind = kind;
      exercise.depth = tool == "racecheck" ? Depth::quick : Depth::final;
      try {
        return read_report(
            make_worker(options_.backend, {program->string(), "--tool", tool, "--print-limit", "3",
                                           "--show-backtrace", "no", "--report-api-errors", "no"})
                ->exercise(exercise));
      } catch (const Error&) {
        return Report();
      }
    };
    const Report report = program ? watch(Question::Kind::exercise_variant) : Report();
    const std::string name = "compute-sanitizer's " + tool;
    if (report.finding.empty() && report.finished) {
      trial.evidence.checks.push_back(name);
    } else if (report.finding.empty()) {
      trial.evidence.checks_missing.push_back(
          name + (program ? ": it did not run to its end" : ": it is not installed"));
    } else if (const Report original = watch(Question::Kind::exercise_original); !original.finding.empty()) {
      trial.evidence.checks_missing.push_back(name + ": it faults the original too: " + original.finding);
    } else {
      trial = {.config = trial.config, .outcome = Outcome::unclean, .detail = name + ": " + report.finding};
      return;
    }
  }
}

}  // namespace kernhone
