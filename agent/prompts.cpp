#include "agent/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "patch/edits.hpp"
#include "repair/diagnose.hpp"
#include "runner/sizes.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kernhone {

EmbeddedFiles prompt_files();

namespace {

using Fields = std::map<std::string, std::string, std::less<>>;

constexpr std::size_t sites_shown = 4;

// In one pass, so that a `{{name}}` in the user's source or a model's reply stays as it is.
std::string render(std::string_view name, const Fields& fields) {
  std::string_view rest = embedded_text(prompt_files(), fmt::format("prompts/{}.md", name));
  std::string text;
  for (std::size_t open = rest.find("{{"); open != rest.npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    text.append(rest.substr(0, open)).append(fields.at(std::string(rest.substr(open + 2, close - open - 2))));
    rest.remove_prefix(close + 2);
  }
  return text.append(rest);
}

std::string bullets(const std::vector<std::string>& items) {
  return items.empty() ? "None." : "- " + join(items, "\n- ");
}

std::string sites_text(const fs::path& root, const Kernel& kernel, std::size_t lines_before) {
  std::vector<std::string> parts;
  for (const LaunchSite& site :
       std::span(kernel.launches).first(std::min(kernel.launches.size(), sites_shown))) {
    if (fs::is_regular_file(root / site.range.file)) {
      const std::string before = read_file(root / site.range.file).substr(0, site.range.bytes.end);
      parts.push_back(fmt::format("{}:{}\n\n{}", site.range.file, site.range.line,
                                  fenced(last_lines(clean_text(before), lines_before), "cuda")));
    }
  }
  if (const std::vector<std::string> places = unchecked_sites(kernel); !places.empty()) {
    parts.push_back(fmt::format(
        "The launch at {} must stay on the original kernel, so give yours another name and a launch plan.",
        join(places, ", ")));
  }
  return parts.empty() ? "None was found." : join(parts, "\n\n");
}

std::string workload_text(const Kernel& kernel, const Workload& workload) {
  const auto& [grid, block, shared] = workload.geometry;
  std::vector<std::string> parts = {
      fmt::format("`{}`, grid ({}, {}, {}), block ({}, {}, {}), {} bytes of dynamic shared memory",
                  kernel.instances.at(workload.instance).expression, grid.x, grid.y, grid.z, block.x, block.y,
                  block.z, shared)};
  for (const Lane& lane : scalars_of(kernel, workload)) {
    parts.push_back(is_floating(lane.kind)
                        ? fmt::format("{} = {:g}", lane.path, load_real(workload.arguments, lane))
                        : fmt::format("{} = {}", lane.path, load_integer(workload.arguments, lane)));
  }
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    const auto pointers = std::ranges::count(workload.pointers, i, &Pointer::allocation);
    parts.push_back(
        fmt::format("`{}` has {} bytes{}", workload.allocations[i].name, workload.allocations[i].size,
                    pointers > 1 ? fmt::format(", and {} arguments point into it", pointers) : ""));
  }
  return fmt::format("Like {:.0f} of the launches: {}", workload.launches, join(parts, "; "));
}

std::string attempt_text(const Attempt& attempt) {
  const Trial& trial = attempt.standing();
  if (!trial.passed()) {
    return fmt::format("{}: {}", attempt.proposal.strategy, outcome_name(trial.outcome));
  }
  return fmt::format("{}: {:.2f}x{}{}", attempt.proposal.strategy, trial.timing.speedup(),
                     trial.config.empty() ? "" : " with " + config_text(trial.config),
                     trial.registers > 0 ? fmt::format(" ({} registers, {} bytes spilled)", trial.registers,
                                                       trial.spilled_bytes)
                                         : "");
}

Fields kernel_fields(const Briefing& briefing) {
  const auto& [kernel, workloads, snapshots] = briefing.mep;
  const DeviceInfo& device = briefing.device;
  std::vector<std::string> launches;
  for (const Workload& workload : workloads) {
    if (workload.launches > 0) {
      launches.push_back(workload_text(kernel, workload));
    }
  }
  return {{"name", kernel.name},
          {"source", fenced(kernel.source, "cuda")},
          {"sites", sites_text(briefing.root, kernel, 8)},
          {"workloads", bullets(launches)},
          {"notes", bullets(briefing.state.notes)},
          {"time", duration_text(briefing.state.seconds) + (device.measured ? "" : " (an estimate)")},
          {"device", fmt::format("{}: sm_{}, {} multiprocessors, {} of shared memory a block at most, {} of "
                                 "L2, {:.0f} GB/s at most.",
                                 device.name, device.arch, device.sms, size_text(device.shared),
                                 size_text(device.l2), device.bandwidth / 1e9)}};
}

}  // namespace

std::string fenced(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (contains(text, fence)) {
    fence += '`';
  }
  return fmt::format("{0}{1}\n{2}{3}{0}", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

Request proposal_request(const std::string& id, const Briefing& briefing, std::size_t turn) {
  std::vector<std::string> tried(briefing.attempts.size());
  std::ranges::transform(briefing.attempts, tried.begin(), attempt_text);
  std::vector<std::string> lessons;
  for (const Recalled& lesson : briefing.lessons) {
    const Pattern& pattern = lesson.pattern;
    lessons.push_back(fmt::format("{}: {} ({})", pattern.strategy,
                                  pattern.won() ? fmt::format("{:.2f}x", pattern.gain) : pattern.failure,
                                  match_text(lesson)));
  }
  const std::vector<std::string> directions =
      lines_of(trim(embedded_text(prompt_files(), "prompts/directions.md")));
  const Attempt* leader = briefing.leader;
  return {id, render("system", {}),
          render("propose", {{"kernel", render("kernel", kernel_fields(briefing))},
                             {"tried", bullets(tried)},
                             {"lessons", bullets(lessons)},
                             {"leader", leader != nullptr ? attempt_text(*leader) + "\n\n" +
                                                                fenced(leader->proposal.text, "cuda")
                                                          : "The original."},
                             {"direction", directions[turn % directions.size()]}})};
}

Request repair_request(const std::string& id, const Briefing& briefing, const Attempt& failed) {
  return {id, render("system", {}),
          render("repair",
                 {{"kernel", render("kernel", kernel_fields(briefing))},
                  {"strategy", failed.proposal.strategy},
                  {"variant", fenced(failed.proposal.text, "cuda")},
                  {"diagnosis", diagnose(briefing.mep.kernel, failed.proposal.text, failed.standing())}})};
}

Request workload_request(const std::string& id, const fs::path& root, const Kernel& kernel,
                         const std::string& stanza, const std::string& complaint) {
  return {id, "",
          render("workload", {{"name", kernel.name},
                              {"source", fenced(kernel.source, "cuda")},
                              {"sites", sites_text(root, kernel, 40)},
                              {"stanza", fenced(stanza, "toml")},
                              {"complaint", complaint}})};
}

}  // namespace kernhone
