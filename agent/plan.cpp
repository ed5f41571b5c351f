#include "agent/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/stages.hpp"
#include "kernel/description.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Unpatched, patched, and the one that a command runs in.
constexpr std::uintmax_t copies = 3;

std::string kernels_text(const Run& run) {
  std::string text = fmt::format("Kernels, by their {}share of the kernel time:\n",
                                 run.state.synthesised ? "estimated " : "");
  for (const KernelState& kernel : run.state.kernels) {
    const bool is_small = kernel.share < least_share && run.settings.kernels.empty();
    text += fmt::format("{:5.1f}%  {}{}\n", 100 * kernel.share, kernel.id,
                        !kernel.has_mep ? ": skipped: " + std::string(trim(first_lines(kernel.reason, 1)))
                        : is_small      ? ": only if it has 1% once the larger ones are faster"
                                        : "");
  }
  return text;
}

std::string disk_text(const Run& run) {
  const std::uintmax_t built = bytes_under(run.folder / "work/base");
  const std::uintmax_t copy = built > 0 ? built : bytes_under(run.root, is_run_folder);
  return fmt::format(
      "Disk: {} for the kernels and their inputs, and up to {} for copies of the project; {} is free.\n",
      size_text(bytes_under(run.folder / "kernels")), size_text(copies * copy),
      size_text(fs::space(run.folder).available));
}

std::string clock_text(double seconds) {
  return seconds < 120    ? fmt::format("{:.0f} s", seconds)
         : seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

std::string time_text(const Run& run) {
  return run.time_limit > 0 ? fmt::format("Time: {} in all, of which the last {} are kept for verifying.\n",
                                          clock_text(run.time_limit),
                                          clock_text(run.began + run.time_limit - run.search_end()))
                            : "Time: no limit; --time-limit sets one.\n";
}

std::string budget_text(const Settings& settings, std::size_t kernels) {
  const std::size_t proposals = kernels * settings.rounds * settings.candidates;
  std::string text = fmt::format("Model: at most {} and {}", count_text(proposals, "proposal"),
                                 count_text(proposals * settings.repairs, "repair"));
  text += settings.max_tokens > 0 ? fmt::format(", within {} tokens", settings.max_tokens) : "";
  text += settings.max_cost > 0 ? fmt::format(", within a cost of {:g}", settings.max_cost) : "";
  return text +
         (settings.max_tokens > 0 || settings.max_cost > 0 ? ".\n" : ", with no limit on tokens or cost.\n");
}

std::string source_text(const Kernel& kernel) {
  std::set<std::string> files = {kernel.file};
  for (const Function& function : kernel.functions) {
    files.insert(function.original ? function.original->file : kernel.file);
  }
  for (const LaunchSite& site : kernel.launches) {
    files.insert(site.range.file);
  }
  return fmt::format("  {}: kernels/{}/kernel.cu ({}), from {}\n", kernel.id, kernel.id,
                     count_text(lines_of(kernel.source).size(), "line"),
                     join({files.begin(), files.end()}, ", "));
}

std::string model_text(const Run& run) {
  if (!run.exchanges.has_model()) {
    return "Model: none, so no source leaves this machine.\n";
  }
  std::string sources;
  std::size_t count = 0;
  for (const KernelState& kernel : run.state.kernels) {
    sources += kernel.has_mep ? source_text(read_description(run.mep_folder(kernel.id)).kernel)
               : !kernel.stanza.empty()
                   ? fmt::format("  {}: from {}, to have its inputs described\n", kernel.id, kernel.file)
                   : "";
    count += kernel.has_mep ? 1 : 0;
  }
  const std::string server = run.exchanges.server();
  return fmt::format(
      "{}This source goes to {}{}, with the lines around its launches and their arguments{}:\n{}",
      budget_text(run.settings, count), run.settings.model, server.empty() ? "" : " at " + server,
      run.settings.share_code ? ", and other projects' code from the pattern store" : "", sources);
}

}  // namespace

std::string outlook_text(const Run& run) {
  const Settings& settings = run.settings;
  const std::uintmax_t bytes = bytes_under(run.root, is_run_folder);
  std::string text =
      fmt::format("the project has {}, and is worked on in up to {} copies", size_text(bytes), copies);
  if (bytes > most_copied_bytes && mounts_allowed()) {
    text += fmt::format(" of about {}, as its largest files are shared and cannot be written to",
                        size_text(most_copied_bytes));
  }
  if (!settings.application.empty()) {
    const int profiles = settings.slurm ? 2 : 1;
    text += "\nif there is a device to run it on, the application will run ";
    text += settings.build.empty()
                ? "twice"
                : fmt::format("{} to {} times{}, and more often if a patch fails", profiles + 2, profiles + 4,
                              settings.check.empty() ? "" : " and its check twice");
  }
  return text;
}

std::string plan_text(const Run& run) {
  return kernels_text(run) + disk_text(run) + time_text(run) + model_text(run);
}

}  // namespace kernhone
