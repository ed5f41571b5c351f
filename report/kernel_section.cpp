#include "report/kernel_section.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/markup.hpp"
#include "report/plots.hpp"
#include "report/report.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using namespace markup;

std::string spread_text(const Page& page, const Timing& timing) {
  return timing.samples < 3 && page.state.device.measured ? "none: it was clearly behind, and was cut short"
         : page.state.device.measured ? fmt::format("{:.2f}x to {:.2f}x, {}", timing.low, timing.high,
                                                    count_text(timing.samples, "sample"))
                                      : "none: it is an estimate";
}

std::string timings_html(const Page& page, const KernelState& kernel, const Trial& trial) {
  const std::optional<double> in_place =
      kernel.improvement ? kernel.improvement->application_speedup : std::nullopt;
  std::string html = fmt::format(
      "<table><tr><th>A launch<th>Patched<th>Speedup in the MEP<th>99% interval<th>In the "
      "application<tr><td>{}<td>{}<td>{}<td>{}<td>{}</table>\n",
      duration_text(trial.timing.original), duration_text(trial.timing.variant),
      page.factor(trial.timing.speedup()), spread_text(page, trial.timing),
      in_place ? page.factor(*in_place) : "not measured");
  for (const auto& [device, won] : kernel.elsewhere) {
    html += paragraph(won ? fmt::format("On {}: {:.2f}x, with code of its own: {}.", device.name,
                                        won->trial.timing.speedup(), won->proposal.strategy)
                          : fmt::format("On {}, the original was the best.", device.name));
  }
  return html;
}

std::string limits_html(std::string_view whose, const std::optional<Bottleneck>& bottleneck) {
  return !bottleneck || bottleneck->facts.empty()
             ? ""
             : folded(fmt::format("What limits the {}{}", whose,
                                  bottleneck->limit.empty() ? "" : ": " + bottleneck->limit),
                      block(join(bottleneck->facts, "\n")));
}

std::string reasons_html(const Attempt& winner, const Trial& trial) {
  const Origin origin = winner.proposal.origin;
  const std::string config = config_text(trial.config);
  return paragraph(fmt::format("{}: {}.{}",
                               origin == Origin::rewrite   ? "A built-in rewrite"
                               : origin == Origin::pattern ? "A stored pattern"
                                                           : "The model's change",
                               winner.proposal.strategy,
                               config.empty() ? "" : " The tuner chose " + config + ".")) +
         paragraph(winner.idea.empty() ? "" : "In the model's words: " + winner.idea);
}

std::string evidence_html(const Page& page, const Improvement& won) {
  const Evidence& evidence = won.trial.evidence;
  std::vector<std::string> checks = {fmt::format(
      "it matches the original on {} and {}, {}",
      count_text(evidence.workloads, page.state.synthesised ? "synthesised launch" : "captured launch"),
      count_text(evidence.probes.size(), "probe"),
      evidence.bit_exact ? "bit for bit"
                         : fmt::format("but bits change: by {:.1e}, where the tolerance is {:.1e}",
                                       evidence.largest_error, evidence.tolerance))};
  std::ranges::copy(evidence.checks, std::back_inserter(checks));
  std::vector<std::string> guards;
  std::ranges::transform(parse_variant(won.proposal.text).guards, std::back_inserter(guards),
                         [](const Expression& guard) { return print(guard); });
  return "<h3>Checks and assumptions</h3>" + titled_list("Not checked", evidence.checks_missing) +
         titled_list("Checked", checks) + titled_list("The original runs unless all of these hold", guards) +
         titled_list("Notes", evidence.notes) +
         (evidence.probes.empty() ? "" : folded("The probes", block(join(evidence.probes, "\n"))));
}

// Its message also has what only making the patch found out, such as the builds that it is kept to.
std::string patch_html(const Page& page, const std::string& name) {
  for (const char* folder : {"patches", "all-patches"}) {
    if (const fs::path file = page.folder / folder / name; fs::is_regular_file(file)) {
      const std::string patch = read_file(file);
      return "<h3>" + escaped(name) + "</h3>" + diff_block(patch) +
             folded("Its message", block(patch.substr(0, patch.find("\n---\n"))));
    }
  }
  return "";
}

std::string attempt_html(Page& page, const Attempt& attempt) {
  const auto outcome = [&](const Trial& trial) {
    return trial.passed() ? page.factor(trial.timing.speedup()) : std::string(outcome_name(trial.outcome));
  };
  const Trial& standing = attempt.standing();
  std::string html = (standing.detail.empty() ? "" : block(standing.detail)) + paragraph(attempt.idea) +
                     folded("Variant", code_block(attempt.proposal.text));
  if (const auto exchange = page.exchanges.extract(attempt.id)) {
    html += exchange_html(exchange.mapped());
  }
  html += "<table><tr><th>Configuration<th>Result<th>99% interval";
  const auto add_row = [&](const std::string& name, const Trial& trial) {
    html += fmt::format("<tr><td>{}<td>{}<td>{}", escaped(name), outcome(trial),
                        !trial.passed()              ? escaped(trim(first_lines(trial.detail, 1)))
                        : page.state.device.measured ? spread_text(page, trial.timing)
                                                     : "");
  };
  for (const Trial& trial : attempt.trials) {
    add_row(config_text(trial.config), trial);
  }
  if (attempt.examined) {
    add_row(attempt.confirmed && page.state.device.measured
                ? "The best, with every check and in a fresh process"
                : "The best, with every check",
            standing);
  }
  return folded(fmt::format("{}: {} ({}, round {}, {})", outcome(standing), attempt.proposal.strategy,
                            origin_name(attempt.proposal.origin), attempt.round,
                            count_text(attempt.trials.size(), "trial")),
                html + "</table>");
}

std::string attempts_html(Page& page, const KernelState& kernel, const std::vector<Attempt>& attempts) {
  Usage usage;
  std::string html;
  for (const Attempt& attempt : attempts) {
    usage.add(page.exchanges.contains(attempt.id) ? page.exchanges.at(attempt.id).usage : Usage());
    html += attempt_html(page, attempt);
  }
  return "<h3>" + count_text(attempts.size(), "attempt") + "</h3>" + paragraph(usage_text(usage)) +
         paragraph(kernel.left.empty() ? "" : "The model was asked no more, as " + kernel.left + ".") + html;
}

std::string commands_html(const Page& page, const KernelState& kernel) {
  const fs::path mep = page.path / "kernels" / kernel.id;
  std::string commands =
      shell_line({"make", "-C", mep, "run"}) + "    # the original alone; it needs a real device";
  if (fs::exists(page.folder / "kernels" / kernel.id / page.state.variant_file())) {
    commands += "\n" + shell_line({"kernhone", "check", mep, mep / page.state.variant_file()});
  }
  return "<h3>To reproduce it</h3>" + block(commands);
}

}  // namespace

std::string Page::factor(double speedup) const {
  return fmt::format("{:.2f}x{}", speedup, state.device.measured ? "" : " (estimated)");
}

std::string exchange_html(const Exchange& exchange) {
  const std::optional<Reply>& reply = exchange.reply;
  return folded("Prompt", block(exchange.request.prompt)) +
         (!reply                  ? paragraph("No reply has come.")
          : !reply->error.empty() ? paragraph("No reply: " + reply->error)
                                  : folded("Reply", block(reply->text))) +
         paragraph(usage_text(exchange.usage));
}

std::string kernel_section(Page& page, const KernelState& kernel) {
  const std::vector<Attempt> attempts = page.record.attempts(kernel.id, page.state.device.name);
  const std::optional<Improvement>& won = kernel.improvement;
  const auto leader = won ? std::ranges::find(attempts, won->proposal.text,
                                              [](const Attempt& each) { return each.proposal.text; })
                          : std::ranges::max_element(attempts, {}, &Attempt::speedup);
  const bool leads =
      leader != attempts.end() && (won || (kernel.status == Status::waiting && leader->speedup() > 1));
  const Trial* trial = won ? &won->trial : leads ? &leader->standing() : nullptr;
  std::string html = fmt::format(
      "<section><h2 id=\"{0}\">{0} <small>{1}</small></h2><p class=place>{2}:{3}, with {4:.1f}% of the "
      "kernel time</p>\n",
      escaped(kernel.id), status_name(kernel.status), escaped(kernel.file), kernel.line, 100 * kernel.share);
  if (leads) {
    html += (won ? "<h3>Why it is faster</h3>" : "<h3>The best so far, which may yet fail a check</h3>") +
            reasons_html(*leader, *trial);
  }
  html += paragraph(won ? "" : kernel.reason) + limits_html("original", kernel.bottleneck) +
          (leads ? limits_html("new code", leader->bottleneck) : "");
  html += trial != nullptr ? timings_html(page, kernel, *trial) : "";
  html += "<div class=plots>" + search_plot(attempts) +
          roofline_plot(kernel.bottleneck.value_or(Bottleneck()),
                        trial != nullptr ? trial->timing.original : kernel.seconds,
                        trial != nullptr ? trial->timing.variant : 0) +
          "</div>\n";
  html += kernel.patch().empty() ? "" : patch_html(page, kernel.patch());
  html += won ? evidence_html(page, *won) : titled_list("Notes", kernel.notes);
  return html + attempts_html(page, kernel, attempts) + commands_html(page, kernel) + "</section>\n";
}

}  // namespace kernhone
