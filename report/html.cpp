#include <fmt/core.h>

#include "report/report.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr const char* head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kernhone report</title>
<style>
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; }
th, td { text-align: left; padding: .25rem .8rem .25rem 0; border-bottom: 1px solid #8884; vertical-align: top; }
pre { font-size: 13px; overflow-x: auto; padding: .6rem; background: #8881; }
ins { background: #2a52; text-decoration: none; }
del { background: #e332; text-decoration: none; }
summary { cursor: pointer; }
.verdict { white-space: pre-line; }
</style>
<h1>kernhone report</h1>
)";

std::string escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"),
                     "\"", "&quot;");
}

std::string folded(std::string_view title, const std::string& html) {
  return fmt::format("<details><summary>{}</summary>{}</details>\n", escaped(title), html);
}

std::string block(std::string_view text) { return "<pre>" + escaped(text) + "</pre>"; }

std::string patch_html(const std::string& patch) {
  std::string html;
  bool in_diff = false;
  for (const std::string& line : lines_of(clean_text(patch))) {
    in_diff = in_diff || line.starts_with("diff --git");
    const char* tag = line.starts_with('+') ? "ins" : "del";
    html += in_diff && (line.starts_with('+') || line.starts_with('-'))
                ? fmt::format("<{0}>{1}</{0}>\n", tag, escaped(line))
                : escaped(line) + "\n";
  }
  return "<pre>" + html + "</pre>";
}

std::string factor(double speedup, const DeviceInfo& device) {
  return fmt::format("{:.2f}x{}", speedup, device.measured ? "" : " (estimated)");
}

std::string attempt_html(const Record& record, const Attempt& attempt, const DeviceInfo& device) {
  const auto outcome = [&](const Trial& trial) {
    return trial.passed() ? factor(trial.timing.speedup(), device) : std::string(outcome_name(trial.outcome));
  };
  const Trial& standing = attempt.standing();
  std::string html =
      (standing.detail.empty() ? "" : block(standing.detail)) + block(attempt.proposal.text) + "<table>";
  for (const Trial& trial : attempt.trials) {
    html += fmt::format("<tr><td>{}<td>{}", escaped(config_text(trial.config)), outcome(trial));
  }
  html += "</table>";
  if (const auto exchange = record.exchange(attempt.id); exchange && exchange->reply) {
    html += folded("Prompt", block(exchange->request.prompt)) + folded("Reply", block(exchange->reply->text));
  }
  return folded(fmt::format("{}: {} ({}, round {})", outcome(standing), attempt.proposal.strategy,
                            origin_name(attempt.proposal.origin), attempt.round),
                html);
}

std::string kernel_html(const Record& record, const fs::path& folder, const KernelState& kernel,
                        const DeviceInfo& device) {
  std::string html = fmt::format("<h2 id=\"{0}\">{0}</h2>\n<p>{1}:{2}</p>\n", escaped(kernel.id),
                                 escaped(kernel.file), kernel.line);
  for (const std::string& note : kernel.notes) {
    html += "<p>" + escaped(note) + "</p>\n";
  }
  if (kernel.bottleneck && !kernel.bottleneck->facts.empty()) {
    const std::string& limit = kernel.bottleneck->limit;
    html += folded("What limits the original" + (limit.empty() ? "" : ": " + limit),
                   block(join(kernel.bottleneck->facts, "\n")));
  }
  html += kernel.left.empty() ? "" : "<p>The model was asked no more, as " + escaped(kernel.left) + ".</p>\n";
  if (kernel.improvement && fs::exists(folder / "patches" / kernel.improvement->patch)) {
    html += patch_html(read_file(folder / "patches" / kernel.improvement->patch));
  }
  for (const Attempt& attempt : record.attempts(kernel.id, device.name)) {
    html += attempt_html(record, attempt, device);
  }
  return html;
}

}  // namespace

std::string report_html(const Record& record, const fs::path& folder) {
  const RunState state = record.state();
  std::string table =
      "<table><tr><th>Kernel<th>Share<th>Result<th>Alone<th>In the application<th>How, or why not\n";
  std::string sections;
  for (const KernelState& kernel : state.kernels) {
    const std::optional<Improvement>& won = kernel.improvement;
    table +=
        fmt::format("<tr><td><a href=\"#{0}\">{0}</a><td>{1:.1f}%<td>{2}<td>{3}<td>{4}<td>{5}\n",
                    escaped(kernel.id), 100 * kernel.share, status_name(kernel.status),
                    won ? factor(won->trial.timing.speedup(), state.device) : "",
                    won && won->application_speedup ? factor(*won->application_speedup, state.device) : "",
                    escaped(kernel.reason));
    sections += kernel.has_mep ? kernel_html(record, folder, kernel, state.device) : "";
  }
  return fmt::format("{}<p class=\"verdict\">{}</p>\n{}</table>\n{}</html>\n", head,
                     escaped(verdict_text(state) + usage_text(state.usage)), table, sections);
}

}  // namespace kernhone
