#include "agent/discover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "agent/sources.hpp"
#include "capture/capture.hpp"
#include "extractor/extract.hpp"
#include "kernel/symbol.hpp"
#include "mep/folder.hpp"
#include "patch/edits.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// A small kernel may be most of what is left once the large ones are quick, so a few are always captured.
constexpr std::size_t always_captured = 8;
constexpr double hot_share = 0.01;

bool is_hot(const Profile& profile, std::size_t entry) {
  return entry < always_captured || profile.entries[entry].seconds >= hot_share * profile.seconds();
}

std::vector<Kernel> hot_kernels(Run& run, const Profile& profile) {
  std::vector<std::string> names;
  if (const std::vector<std::string>& selectors = run.settings.kernels; !selectors.empty()) {
    // Where each selector is the plain name of a kernel that ran, only their files need parsing.
    std::ranges::transform(profile.entries, std::back_inserter(names),
                           [](const auto& entry) { return base_name(entry.signature); });
    const bool are_names = std::ranges::all_of(
        selectors, [&](const std::string& selector) { return std::ranges::count(names, selector) > 0; });
    return select_kernels(are_names ? find_kernels(run, selectors) : find_kernels(run), selectors);
  }
  for (std::size_t i = 0; i < profile.entries.size() && is_hot(profile, i); ++i) {
    names.push_back(base_name(profile.entries[i].signature));
  }
  return find_kernels(run, names);
}

std::vector<Target> targets_of(const Profile& profile, std::size_t entry,
                               const std::vector<Kernel>& kernels) {
  std::vector<Target> targets;
  for (const Kernel& kernel : kernels) {
    const auto instance =
        std::ranges::find(kernel.instances, profile.entries[entry].signature, &Instance::signature);
    if (instance != kernel.instances.end()) {
      targets.push_back({&kernel,
                         static_cast<std::size_t>(instance - kernel.instances.begin()),
                         profile.entries[entry].symbol,
                         {},
                         profile.entries[entry].is_cooperative});
    }
  }
  return targets;
}

std::string replay_obstacle(const Kernel& kernel) {
  return kernel.features.textures ? "it uses texture or surface objects, which cannot be replayed"
                                  : kernel.obstacle;
}

// A launcher gives way to the original in a graph, so only a variant with no plan would gain there.
void keep_graph_launches(Kernel& kernel) {
  for (LaunchSite& site : kernel.launches) {
    if (std::exchange(site.syntax, std::nullopt)) {
      site.obstacle = "most of the kernel's time is in CUDA graphs, which keep their launches";
    }
  }
}

fs::path capture(Run& run, const std::vector<Target>& targets) {
  run.progress("capturing launches in a second run");
  const Mailbox mailbox = run.workspace.fresh_mailbox();
  constexpr double gib = 1 << 30;
  ask_for_launches(mailbox.here, targets,
                   run.settings.snapshot_gib > 0 ? static_cast<std::uint64_t>(run.settings.snapshot_gib * gib)
                                                 : fs::space(mailbox.here).available / 2);
  // Snapshots slow the application down, so it runs as far as the profile did and not as long.
  const std::function<bool(double)> is_due = [&](double seconds) {
    return seconds > 600 + 10 * run.settings.app_time_limit || has_all_launches(mailbox.here, targets);
  };
  const Finished finished = run.workspace
                                .record(Workspace::Tree::base, {.words = run.settings.application}, mailbox,
                                        run.workspace.base_profile().was_cut ? is_due : nullptr)
                                .finished;
  if (!finished.ok()) {
    throw Error(
        fmt::format("while its launches were captured, the application {}{}\n  check that there is room for "
                    "snapshots in {}",
                    finished.ending(), last_words(finished), run.folder.string()));
  }
  return mailbox.here;
}

}  // namespace

KernelState state_of(const Kernel& kernel) {
  return {.id = kernel.id, .name = kernel.name, .file = kernel.file, .line = kernel.line};
}

std::vector<KernelState> discover_by_running(Run& run) {
  run.progress("profiling " + shell_line(run.settings.application));
  const Profile& profile = run.workspace.base_profile().profile;
  run.progress(fmt::format("{} ran for {}", count_text(profile.entries.size(), "kernel"),
                           duration_text(profile.seconds())));
  const std::vector<Kernel> kernels = distinct_kernels(run, hot_kernels(run, profile));
  std::vector<KernelState> states;
  std::vector<Target> targets;
  std::map<const Kernel*, double> shares;
  std::map<const Kernel*, double> graph_shares;
  for (std::size_t i = 0; i < profile.entries.size(); ++i) {
    const double share = profile.entries[i].seconds / profile.seconds();
    const std::vector<Target> found = targets_of(profile, i, kernels);
    // A generic kernel's name brings in all its lambdas, and each would cost snapshots and a search.
    if (!found.empty() && !found[0].kernel->functor.empty() && !is_hot(profile, i) &&
        run.settings.kernels.empty() && !shares.contains(found[0].kernel)) {
      continue;
    }
    if (found.size() == 1) {
      if (replay_obstacle(*found[0].kernel).empty()) {
        targets.emplace_back(found[0]).picks = pick_launches(profile, i);
      }
      shares[found[0].kernel] += share;
      graph_shares[found[0].kernel] += profile.entries[i].graph_seconds / profile.seconds();
    } else if (share >= hot_share && (run.settings.kernels.empty() || !found.empty())) {
      const std::string name = base_name(profile.entries[i].signature);
      states.push_back({.id = fmt::format("{}.{}", name, i + 1),
                        .name = name,
                        .share = share,
                        .status = Status::skipped,
                        .reason = found.empty() ? "its source is not in the project"
                                                : "several files define a kernel with its signature"});
    }
  }
  const fs::path folder = targets.empty() ? fs::path() : capture(run, targets);
  std::vector<const Kernel*> written;
  for (const Kernel& kernel : kernels) {
    if (!shares.contains(&kernel) && run.settings.kernels.empty()) {
      continue;
    }
    Captured captured{.failure = "the application does not launch it"};
    if (const std::string obstacle = replay_obstacle(kernel); !obstacle.empty()) {
      captured.failure = obstacle;
    } else if (std::ranges::count(targets, &kernel, &Target::kernel) > 0) {
      captured = read_launches(folder, targets, kernel);
    }
    KernelState& state = states.emplace_back(state_of(kernel));
    state.share = shares[&kernel];
    state.reason = captured.failure;
    state.has_mep = captured.failure.empty();
    if (state.has_mep) {
      Mep mep{kernel, captured.workloads, folder.string()};
      drop_unchecked_instances(mep.kernel, mep.workloads);
      if (graph_shares[&kernel] > state.share / 2) {
        keep_graph_launches(mep.kernel);
      }
      write_mep(run.mep_folder(kernel.id), mep, captured.gaps);
      written.push_back(&kernel);
    }
  }
  note_sources(run, written);
  run.workspace.fresh_mailbox();
  return states;
}

void discover(Run& run) {
  run.state.synthesised = !run.records();
  std::vector<KernelState> kernels =
      run.state.synthesised ? discover_from_source(run) : discover_by_running(run);
  std::ranges::stable_sort(kernels, std::greater(), &KernelState::share);
  for (KernelState& kernel : kernels) {
    kernel.status = kernel.has_mep ? Status::waiting : Status::skipped;
    if (const auto known = std::ranges::find(run.state.kernels, kernel.id, &KernelState::id);
        known != run.state.kernels.end() && kernel.has_mep) {
      kernel.elsewhere = known->elsewhere;
    }
  }
  run.state.kernels = std::move(kernels);
  run.state.discovered = true;
  run.save();
}

}  // namespace kernhone
