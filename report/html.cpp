#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/kernel_section.hpp"
#include "report/markup.hpp"
#include "report/report.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kernhone {

EmbeddedFiles report_files();

namespace {

using namespace markup;

// The page has no script and loads nothing, and its policy keeps it so whatever it quotes.
constexpr const char* head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kernhone report</title>
)";

std::string headline(const RunState& state) {
  const std::size_t count = patch_count(state);
  const std::string patches = count_text(count, "patch");
  return !state.finished              ? "The run has not finished"
         : count == 0                 ? "There is no patch to take"
         : state.application.verified ? "Take " + patches
                                      : patches + ", to test before you take " + (count == 1 ? "it" : "them");
}

std::string verdict_html(const Page& page) {
  const RunState& state = page.state;
  return fmt::format(
      "<header class={}><h1>{}</h1>{}{}</header>\n",
      state.finished && state.application.verified ? "verified" : "open", headline(state),
      paragraph((state.finished ? verdict_text(state) : "This is what it has found so far. ") +
                usage_text(state.usage)),
      state.finished && patch_count(state) > 0
          ? block(fmt::format("git am --keep-cr {}/*.patch", shell_word((page.path / "patches").string())))
          : "");
}

std::string table_html(const Page& page) {
  std::string html =
      "<table><tr><th>Kernel<th class=number>Share<th>Result<th class=number>In the MEP<th class=number>In "
      "the application<th>How, or why not\n";
  for (const KernelState& kernel : page.state.kernels) {
    const std::optional<Improvement>& won = kernel.improvement;
    const std::size_t gaps = won ? won->trial.evidence.checks_missing.size() : 0;
    html += fmt::format(
        "<tr><td>{}<td class=number>{:.1f}%<td>{}<td class=number>{}<td class=number>{}<td>{}{}\n",
        kernel.has_mep ? fmt::format("<a href=\"#{0}\">{0}</a>", escaped(kernel.id)) : escaped(kernel.id),
        100 * kernel.share, status_name(kernel.status), won ? page.factor(won->trial.timing.speedup()) : "",
        won && won->application_speedup ? page.factor(*won->application_speedup) : "", escaped(kernel.reason),
        won ? fmt::format(" <small>({}{})</small>",
                          won->trial.evidence.bit_exact ? "same bits" : "bits change",
                          gaps > 0 ? "; " + count_text(gaps, "check") + " not done" : "")
            : "");
  }
  return html + "</table>\n";
}

// Those that gave no attempt: a workload's description, a repeat of earlier code, or no reply.
std::string other_exchanges_html(const Page& page) {
  std::string html;
  for (const auto& [id, exchange] : page.exchanges) {
    html += folded(id, exchange_html(exchange));
  }
  return html.empty() ? "" : "<h3>Other requests to the model</h3>" + html;
}

std::string command_of(const Settings& settings) {
  std::vector<std::string> words = {"kernhone", "optimize"};
  std::ranges::copy(settings.sources, std::back_inserter(words));
  const auto add = [&](const char* option, auto field) {
    if (settings.*field != Settings().*field) {
      words.push_back(fmt::format("{}={}", option, settings.*field));
    }
  };
  for (const auto& [option, values] :
       {std::pair("--extra-arg=", &settings.extra_args), {"--kernel=", &settings.kernels}}) {
    std::ranges::transform(*values, std::back_inserter(words),
                           [start = option](const std::string& value) { return start + value; });
  }
  if (!settings.database.empty()) {
    words.insert(words.end(), {"-p", settings.database});
  }
  add("--build", &Settings::build);
  add("--check", &Settings::check);
  // A command may hold a key.
  words.insert(words.end(), settings.model == "none" ? 0 : 1,
               "--model=" + (settings.model.starts_with("command:") ? "command:..." : settings.model));
  add("--device", &Settings::device);
  add("--target-gpu", &Settings::target_gpu);
  add("--rounds", &Settings::rounds);
  add("--candidates", &Settings::candidates);
  add("--repairs", &Settings::repairs);
  add("--configurations", &Settings::configurations);
  add("--exact", &Settings::exact);
  if (settings.app_time_limit > 0) {
    words.push_back(fmt::format("--app-time-limit={}s", settings.app_time_limit));
  }
  words.insert(words.end(), settings.application.empty() ? 0 : 1, "--");
  std::ranges::copy(settings.application, std::back_inserter(words));
  return shell_line(words);
}

}  // namespace

std::string report_html(const Record& record, const fs::path& folder) {
  const RunState state = record.state();
  const Settings settings = record.settings();
  Page page{record, state, folder, fs::proximate(folder, folder / settings.root)};
  std::set<std::string> systems;
  for (Exchange& exchange : record.exchanges()) {
    systems.insert(exchange.request.system);
    const std::string id = exchange.request.id;
    page.exchanges[id] = std::move(exchange);
  }
  std::string html =
      fmt::format("{}<style>\n{}</style>\n{}{}", head, embedded_text(report_files(), "report/style.css"),
                  verdict_html(page), table_html(page));
  for (const KernelState& kernel : state.kernels) {
    html += kernel.has_mep ? kernel_section(page, kernel) : "";
  }
  html += "<h2>The run</h2>" + block(command_of(settings)) + other_exchanges_html(page);
  for (const std::string& system : systems) {
    html += system.empty() ? "" : folded("The system prompt", block(system));
  }
  return html + "</html>\n";
}

}  // namespace kernhone
