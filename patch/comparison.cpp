#include "patch/comparison.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "patch/attribution.hpp"

namespace kernhone {
namespace {

using Recordings = std::vector<const Workspace::Recording*>;
// A winner's index, or else one past the last and a signature. A static kernel's symbol changes with its
// file.
using Key = std::pair<std::size_t, std::string>;
// Each launch's start and seconds, the earliest first.
using Launches = std::map<Key, std::vector<std::pair<double, double>>>;

// About what lies between two launches that the host has just queued.
constexpr double usual_gap = 1e-5;

Launches launches_in(const Profile& profile, const std::vector<Winner>& winners, bool patched) {
  Launches launches;
  std::set<std::size_t> claimed;
  for (std::size_t i = 0; i < winners.size(); ++i) {
    auto& own = launches[{i, ""}];
    std::vector<double> gaps;
    int all_gaps = 0;
    for (const Part& part : parts_of(profile, winners[i])) {
      claimed.insert(part.event->entry);
      if (patched && part.continues) {
        own.back().second += part.gap + part.event->end - part.event->start;
        gaps.back() += part.gap;
        ++all_gaps;
      } else {
        own.emplace_back(part.event->start, part.event->end - part.event->start);
        gaps.push_back(0);
      }
    }
    // The driver and the recorder set themselves up during the first launches, which a kernel's own time
    // leaves out.
    if (!gaps.empty()) {
      const double longest =
          gaps.size() > 1 ? *std::max_element(gaps.begin() + 1, gaps.end()) : all_gaps * usual_gap;
      own[0].second -= std::max(gaps[0] - longest, 0.0);
    }
  }
  for (const auto& events : profile.processes) {
    for (const Profile::Event& event : events) {
      if (!claimed.contains(event.entry)) {
        launches[{winners.size(), profile.entries[event.entry].signature}].emplace_back(
            event.start, event.end - event.start);
      }
    }
  }
  for (auto& [key, times] : launches) {
    std::ranges::sort(times);
  }
  return launches;
}

void keep_common(std::vector<Launches>& runs) {
  for (Launches& run : runs) {
    for (auto& [key, times] : run) {
      for (const Launches& other : runs) {
        times.resize(other.contains(key) ? std::min(times.size(), other.at(key).size()) : 0);
      }
    }
  }
}

std::vector<double> least_sums(std::span<const Launches> runs, std::size_t winners) {
  std::vector<double> least(winners + 1, std::numeric_limits<double>::infinity());
  for (const Launches& run : runs) {
    std::vector<double> sums(winners + 1);
    for (const auto& [key, times] : run) {
      for (const auto& [start, seconds] : times) {
        sums[key.first] += seconds;
      }
    }
    sums.back() = std::accumulate(sums.begin(), sums.end(), 0.0);
    std::ranges::transform(least, sums, least.begin(), std::ranges::min);
  }
  return least;
}

}  // namespace

KernelTimes compare(const Recordings& unpatched, const Recordings& patched,
                    const std::vector<Winner>& winners) {
  std::vector<Launches> runs;
  bool any_was_cut = false;
  for (const Recordings* side : {&unpatched, &patched}) {
    for (const Workspace::Recording* recording : *side) {
      runs.push_back(launches_in(recording->profile, winners, side == &patched));
      any_was_cut |= recording->was_cut;
    }
  }
  if (any_was_cut) {
    keep_common(runs);
  }
  const std::span<const Launches> all(runs);
  return {least_sums(all.first(unpatched.size()), winners.size()),
          least_sums(all.last(patched.size()), winners.size()),
          least_sums(all.first(1), winners.size()).back() / unpatched.at(0)->profile.seconds()};
}

}  // namespace kernhone
