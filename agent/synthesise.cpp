#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "agent/discover.hpp"
#include "agent/prompts.hpp"
#include "agent/sources.hpp"
#include "extractor/extract.hpp"
#include "llm/reply.hpp"
#include "mep/folder.hpp"
#include "mep/synthesis.hpp"
#include "patch/edits.hpp"
#include "repair/diagnose.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr int description_attempts = 3;

struct Draft {
  const Kernel* kernel = nullptr;
  Hints hints;
  Synthesis synthesis;
  // What was wrong with the model's last description, with that description.
  std::string complaint;
};

void make_workloads(const Run& run, Draft& draft, const Hints& hints, const fs::path& snapshots) {
  if (!draft.kernel->obstacle.empty()) {
    draft.synthesis = {.obstacle = draft.kernel->obstacle};
    return;
  }
  draft.synthesis = draft.kernel->instances.empty()
                        ? Synthesis{.obstacle = "it is a template that the sources never instantiate"}
                        : synthesise(*draft.kernel, hints, snapshots,
                                     make_surveyor(*draft.kernel, snapshots, run.target_gpu()));
}

void use_description(const Run& run, Draft& draft, const Reply& reply, const fs::path& snapshots) {
  const std::string text = last_code_block(reply.text).value_or("");
  const std::string stanza = draft.synthesis.stanza;
  std::string fault;
  try {
    Hints hints = parse_hints(text, "the description", *draft.kernel);
    // The user's own word stands.
    hints.grid = draft.hints.grid ? draft.hints.grid : hints.grid;
    hints.block = draft.hints.block ? draft.hints.block : hints.block;
    hints.shared = draft.hints.shared ? draft.hints.shared : hints.shared;
    for (const auto& [name, argument] : draft.hints.arguments) {
      hints.arguments[name] = argument;
    }
    make_workloads(run, draft, hints, snapshots);
    fault = draft.synthesis.obstacle;
  } catch (const InputError& error) {
    fault = error.what();
  }
  draft.synthesis.stanza = draft.synthesis.workloads.empty() ? stanza : "";
  draft.complaint = fmt::format("An earlier description failed: {}\n\n{}", fault, fenced(text, "toml"));
}

void ask_for_descriptions(Run& run, std::vector<Draft>& drafts, const fs::path& snapshots) {
  for (int attempt = 1; attempt <= description_attempts && run.exchanges.has_model(); ++attempt) {
    std::vector<Draft*> open;
    std::vector<Request> requests;
    for (Draft& draft : drafts) {
      if (draft.synthesis.workloads.empty() && !draft.synthesis.stanza.empty()) {
        open.push_back(&draft);
        requests.push_back(workload_request(fmt::format("{}.workload{}", draft.kernel->id, attempt),
                                            run.templates, run.root, *draft.kernel, draft.synthesis.stanza,
                                            draft.complaint));
      }
    }
    if (open.empty()) {
      return;
    }
    run.save();
    if (run.exchanges.is_open()) {
      run.progress("asking the model to describe " + count_text(open.size(), "workload"));
    }
    const std::vector<Reply> replies = run.exchanges.ask_all(requests);
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (replies[i].usable()) {
        use_description(run, *open[i], replies[i], snapshots);
      }
    }
  }
}

void write_draft(const Run& run, Kernel kernel, const Synthesis& synthesis, const fs::path& snapshots) {
  for (const auto& [site, why] : synthesis.unchecked_sites) {
    keep_on_original(kernel.launches.at(site), why);
  }
  for (const std::string& gap : synthesis.gaps) {
    run.progress(fmt::format("{}: not checked: {}", kernel.id, gap));
  }
  write_mep(run.mep_folder(kernel.id), {kernel, synthesis.workloads, snapshots.string()}, synthesis.gaps);
}

}  // namespace

std::vector<KernelState> discover_from_source(Run& run) {
  const std::vector<Kernel> kernels =
      distinct_kernels(run, select_kernels(find_kernels(run), run.settings.kernels));
  run.progress(run.settings.application.empty()
                   ? "synthesising inputs from the source, as no application was named"
                   : "synthesising inputs from the source, as there is no GPU to run the application on");
  const fs::path snapshots = run.workspace.fresh_mailbox().here;
  std::vector<Draft> drafts(kernels.size());
  parallel_for(kernels.size(), [&](std::size_t i) {
    drafts[i] = {&kernels[i], kernels[i].instances.empty() || !kernels[i].obstacle.empty()
                                  ? Hints()
                                  : hints_in_file(run.root / project_file_name, kernels[i])};
    make_workloads(run, drafts[i], drafts[i].hints, snapshots);
  });
  ask_for_descriptions(run, drafts, snapshots);

  std::vector<KernelState> states;
  std::vector<const Kernel*> written;
  double total = 0;
  for (const auto& [kernel, hints, synthesis, complaint] : drafts) {
    KernelState& state = states.emplace_back(state_of(*kernel));
    state.has_mep = !synthesis.workloads.empty();
    state.reason = synthesis.obstacle;
    state.stanza = synthesis.stanza;
    state.share = synthesis.seconds;
    total += state.share;
    if (state.has_mep) {
      write_draft(run, *kernel, synthesis, snapshots);
      written.push_back(kernel);
    }
  }
  note_sources(run, written);
  for (KernelState& state : states) {
    state.share = total > 0 ? state.share / total : 1.0 / static_cast<double>(states.size());
  }
  run.workspace.fresh_mailbox();
  return states;
}

}  // namespace kernhone
