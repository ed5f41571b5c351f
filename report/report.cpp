#include "report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

std::string factor_text(std::optional<double> factor) {
  return factor ? fmt::format("{:.2f}x", *factor) : "-";
}

Json attempts_json(const std::vector<Attempt>& attempts) {
  Json json = Json::array();
  for (const Attempt& attempt : attempts) {
    json.push_back({{"id", attempt.id},
                    {"round", attempt.round},
                    {"origin", origin_name(attempt.proposal.origin)},
                    {"strategy", attempt.proposal.strategy},
                    {"outcome", outcome_name(attempt.standing().outcome)},
                    {"speedup", attempt.speedup()}});
  }
  return json;
}

Json usage_json(const Usage& usage) {
  return {{"calls", usage.calls},
          {"input_tokens", usage.input_tokens},
          {"cached_tokens", usage.cached_tokens},
          {"output_tokens", usage.output_tokens},
          {"estimated", usage.estimated},
          {"cost", usage.cost},
          {"stopped", usage.stopped},
          {"incomplete", usage.incomplete}};
}

Json elsewhere_json(const KernelState& kernel) {
  Json json = Json::array();
  for (const auto& [device, won] : kernel.elsewhere) {
    json.push_back({{"device", device.name},
                    {"measured", device.measured},
                    {"speedup", won ? won->trial.timing.speedup() : 1.0}});
  }
  return json;
}

Json kernel_json(const KernelState& kernel, const std::vector<Attempt>& attempts) {
  const std::optional<Improvement>& won = kernel.improvement;
  return {{"id", kernel.id},
          {"name", kernel.name},
          {"status", kernel.status == Status::waiting ? "unchanged" : status_name(kernel.status)},
          {"reason", kernel.status == Status::waiting ? "the run has not finished" : kernel.reason},
          {"share", kernel.share},
          {"speedup", won ? won->trial.timing.speedup() : 1.0},
          {"application_speedup", won ? won->application_speedup : std::nullopt},
          {"origin", won ? Json(origin_name(won->proposal.origin)) : Json()},
          {"checks_missing", won ? won->trial.evidence.checks_missing : std::vector<std::string>()},
          {"patch", kernel.patch().empty() ? Json() : Json("patches/" + kernel.patch())},
          {"elsewhere", elsewhere_json(kernel)},
          {"left", kernel.left},
          {"attempts", attempts_json(attempts)}};
}

}  // namespace

std::string_view status_name(Status status) {
  constexpr std::array names = {"waiting", "improved", "unchanged", "skipped"};
  return names.at(static_cast<std::size_t>(status));
}

std::string result_json(const Record& record) {
  const RunState state = record.state();
  std::vector<Json> kernels(state.kernels.size());
  std::ranges::transform(state.kernels, kernels.begin(), [&](const KernelState& kernel) {
    return kernel_json(kernel, record.attempts(kernel.id, state.device.name));
  });
  const auto& [verified, kernel_speedup, wall_speedup, reason, was_cut_short] = state.application;
  // A run that waits for its first device has none.
  const bool measured = state.device.measured && !state.device.name.empty();
  return json_text({{"format", 1},
                    {"finished", state.finished},
                    {"synthesised", state.synthesised},
                    {"device", {{"name", state.device.name}, {"measured", measured}}},
                    {"kernels", kernels},
                    {"model", usage_json(state.usage)},
                    {"application",
                     {{"verified", verified && state.finished},
                      {"kernel_speedup", kernel_speedup},
                      {"wall_speedup", wall_speedup},
                      {"reason", reason}}}});
}

std::string usage_text(const Usage& usage) {
  std::string text;
  if (usage.calls > 0) {
    text = fmt::format(
        "The model gave {} {}, for {}{} tokens in{} and {} out{}.\n", usage.calls,
        usage.calls == 1 ? "reply" : "replies", usage.estimated ? "an estimated " : "", usage.input_tokens,
        usage.cached_tokens > 0 ? fmt::format(" ({} cached)", usage.cached_tokens) : "", usage.output_tokens,
        usage.cost > 0 ? fmt::format(", at a cost of {:.2f}", usage.cost) : "");
  }
  text += usage.stopped.empty() ? "" : fmt::format("The run went on without the model: {}.\n", usage.stopped);
  return text + (usage.incomplete ? "Some requests got no reply; `kernhone resume` sends them again.\n" : "");
}

std::size_t patch_count(const RunState& state) {
  return std::ranges::count_if(state.kernels,
                               [](const KernelState& kernel) { return !kernel.patch().empty(); });
}

std::string verdict_text(const RunState& state) {
  const ApplicationResult& application = state.application;
  if (!state.finished) {
    return "The run has not finished.\n";
  }
  std::string text =
      state.can_go_further ? "The time limit ended the search; `kernhone resume` goes on with it.\n" : "";
  text +=
      state.synthesised ? "The inputs were synthesised from the source, and the shares are estimates.\n" : "";
  if (std::ranges::count(state.kernels, Status::improved, &KernelState::status) == 0) {
    return text +
           (patch_count(state) > 0 ? "The patches hold only other devices' code.\n" : "No patch was made.\n");
  }
  text += state.device.measured
              ? fmt::format("Measured on {}.\n", state.device.name)
              : fmt::format("The speedups are estimates ({}); nothing ran on a GPU.\n", state.device.name);
  text += state.device.is_cpu
              ? "That device is a CPU, so run it again on a GPU before you take these patches for one.\n"
              : "";
  if (application.kernel_speedup) {
    text +=
        fmt::format("In the application: {} in kernel time, {}.\n", factor_text(application.kernel_speedup),
                    application.wall_speedup ? factor_text(application.wall_speedup) + " in wall time"
                                             : "on the launches within --app-time-limit");
  }
  return text + (application.verified
                     ? "Verified: the application's check passes with the patches.\n"
                     : fmt::format("Not verified in the application: {}{}.\n", application.reason,
                                   application.was_cut_short ? "; `kernhone resume` does that" : ""));
}

std::string summary_text(const RunState& state, const fs::path& folder) {
  std::size_t width = 6;
  for (const KernelState& kernel : state.kernels) {
    width = std::max(width, kernel.id.size());
  }
  const auto row = [&](auto... cells) {
    return fmt::format(fmt::runtime("{1:<{0}}  {2:>6}  {3:<9}  {4:>9}  {5:>8}  {6}\n"), width, cells...);
  };
  std::string text = row("kernel", "share", "result", state.device.measured ? "speedup" : "estimated",
                         "in app", "how, or why not");
  std::string stanzas;
  for (const KernelState& kernel : state.kernels) {
    const std::optional<Improvement>& won = kernel.improvement;
    text += row(kernel.id, fmt::format("{:.1f}%", 100 * kernel.share), status_name(kernel.status),
                factor_text(won ? std::optional(won->trial.timing.speedup()) : std::nullopt),
                factor_text(won ? won->application_speedup : std::nullopt), trim(kernel.reason));
    for (const auto& [device, there] : kernel.elsewhere) {
      text += row("", "", status_name(there ? Status::improved : Status::unchanged),
                  factor_text(there ? std::optional(there->trial.timing.speedup()) : std::nullopt),
                  factor_text(there ? there->application_speedup : std::nullopt), "on " + device.name);
    }
    stanzas += kernel.stanza.empty() ? "" : "\n" + kernel.stanza;
  }
  if (!stanzas.empty()) {
    text += fmt::format("\nFill this in, paste it into kernhone.toml, and run `kernhone resume {}`:\n{}",
                        shell_word(folder.string()), stanzas);
  }
  text += fmt::format("\n{}{}Report: {}\n", usage_text(state.usage), verdict_text(state),
                      (folder / "report.html").string());
  if (state.finished && patch_count(state) > 0) {
    text += fmt::format("Apply the patches with:\n  git am --keep-cr {}/*.patch\n",
                        shell_word((folder / "patches").string()));
  }
  return text;
}

void write_reports(const Record& record, const fs::path& folder) {
  write_file(folder / "result.json", result_json(record));
  write_file(folder / "report.html", report_html(record, folder));
}

}  // namespace kernhone
