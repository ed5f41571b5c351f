#include "agent/subset.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/elsewhere.hpp"
#include "agent/sources.hpp"
#include "mep/folder.hpp"
#include "patch/series.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr const char* whole_series_folder = "all-patches";
// No line of a message starts so.
constexpr std::string_view end_of_message = "\n---\n";

Series whole_series(const Run& run) {
  Series series;
  for (const KernelState& kernel : run.state.kernels) {
    if (const std::string name = kernel.patch(); !name.empty()) {
      series.patches.push_back({kernel.id, name, read_file(run.folder / "patches" / name)});
    }
  }
  std::ranges::sort(series.patches, {}, &Patch::name);
  return series;
}

}  // namespace

void require_subset(const Run& run, const std::vector<std::string>& ids) {
  if (!run.state.finished) {
    throw InputError(fmt::format("{0}: the run has not finished\n  go on with `kernhone resume {0}`",
                                 shell_word(fs::proximate(run.folder).string())));
  }
  std::vector<std::string> patched;
  for (const KernelState& kernel : run.state.kernels) {
    if (!kernel.patch().empty()) {
      patched.push_back(kernel.id);
    }
  }
  for (const std::string& id : ids) {
    if (std::ranges::count(patched, id) == 0) {
      throw InputError(fmt::format(
          "--only {}: the run has no patch for such a kernel\n  {}", id,
          patched.empty() ? "it has no patch at all" : "it has patches for " + join(patched, ", ")));
    }
  }
  require_same_sources(run);
}

void write_subset(const Run& run, const std::vector<std::string>& ids) {
  const Series whole = whole_series(run);
  std::vector<Winner> winners;
  std::vector<std::string> left_out;
  for (const Patch& patch : whole.patches) {
    if (std::ranges::count(ids, patch.kernel) == 0) {
      left_out.push_back(patch.kernel);
      continue;
    }
    const KernelState& kernel = *std::ranges::find(run.state.kernels, patch.kernel, &KernelState::id);
    if (const std::optional<Improvement>& won = kernel.improvement) {
      winners.push_back({.kernel = read_mep(run.mep_folder(kernel.id)).kernel,
                         .proposal = won->proposal,
                         .trial = won->trial,
                         .device = run.state.device,
                         .exclusive = !kernel.elsewhere.empty()});
    }
    std::ranges::move(winners_elsewhere(run, kernel), std::back_inserter(winners));
  }
  Series subset = make_series(run.root, winners, repository_prefix(run.root));
  if (!subset.refused.empty()) {
    const auto& [id, why] = *subset.refused.begin();
    throw InputError(fmt::format("--only {}: {}", id, why));
  }
  // Only the diffs are new. The names and the evidence are those of the run.
  const std::string note =
      left_out.empty() ? ""
                       : "\n\nAny build or check of the project named above was made with the run's\nother "
                         "patches too, of which this series has only some.";
  for (Patch& patch : subset.patches) {
    const Patch& known = *std::ranges::find(whole.patches, patch.kernel, &Patch::kernel);
    patch.name = known.name;
    const std::size_t end = known.text.find(end_of_message);
    const std::string diff = patch.text.substr(patch.text.find(end_of_message));
    patch.text = known.text.substr(0, end) + note;
    if (!known.text.ends_with(diff)) {
      patch.text += "\n\nThis diff differs from the one that the run made, and was not built.";
    }
    patch.text += diff;
  }
  write_series(run.folder / whole_series_folder, whole);
  write_series(run.folder / "patches", subset);
}

void restore_series(const fs::path& run_folder) {
  const fs::path aside = run_folder / whole_series_folder;
  if (fs::is_directory(aside)) {
    fs::copy(aside, run_folder / "patches",
             fs::copy_options::overwrite_existing | fs::copy_options::recursive);
    fs::remove_all(aside);
  }
}

}  // namespace kernhone
