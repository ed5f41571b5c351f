#include "patch/architectures.hpp"

#include <algorithm>

namespace kernhone {
namespace {

// Two splices of one function each end with its original text.
void join_edit(const fs::path& file, std::vector<Edit>& edits, Edit edit) {
  const auto same = std::ranges::find(edits, edit.range, &Edit::range);
  if (same == edits.end() || edit.range.begin == edit.range.end) {
    edits.push_back(std::move(edit));
    return;
  }
  const std::string original(edit.range.in(read_file(file)));
  same->text = edit.text.replace(edit.text.rfind(original), original.size(), same->text);
}

}  // namespace

Change joined_change(const fs::path& root, const Habits& habits, std::span<const Winner> winners,
                     std::string_view added_before) {
  const auto has_plan = [](const Winner& winner) {
    return !parse_variant(winner.proposal.text).plan.empty();
  };
  Change all;
  // What a launcher calls must stand before it.
  for (std::size_t i = winners.size(); i-- > 0;) {
    Winner winner = winners[i];
    // Its names come from the id. The first keeps its own, by which a profile finds its kernels.
    if (i > 0) {
      winner.kernel.id +=
          "_" + (winner.device.arch > 0 ? winner.device.architecture() : "device" + std::to_string(i + 1));
    }
    Change change =
        make_change(root, habits, winner, added_before,
                    {.is_first = std::ranges::none_of(winners.first(i), has_plan), .next = all.launcher});
    for (auto& [file, edits] : change.edits) {
      for (Edit& edit : edits) {
        join_edit(root / file, all.edits[file], std::move(edit));
      }
    }
    if (!change.launcher.empty()) {
      all.launcher = change.launcher;
      all.sites_left = change.sites_left;
    }
    all.notes = change.notes;
  }
  return all;
}

}  // namespace kernhone
