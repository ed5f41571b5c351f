#include "capture/profile.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>

#include "capture/messages.hpp"
#include "kernel/symbol.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

struct Line {
  std::uint64_t order = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  const std::string* symbol = nullptr;
};

constexpr double nanosecond = 1e-9;

}  // namespace

double Profile::seconds() const {
  return std::accumulate(entries.begin(), entries.end(), 0.0,
                         [](double sum, const Entry& entry) { return sum + entry.seconds; });
}

Profile read_profile(const fs::path& folder) {
  if (fs::exists(folder / recording::trouble_file)) {
    throw Error("the application could not be recorded: " + read_file(folder / recording::trouble_file) +
                "\n  run it under no other profiler, with the CUDA Toolkit that it was built with");
  }
  std::map<std::string, double> totals;
  std::vector<std::vector<Line>> files;
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != ".profile") {
      continue;
    }
    std::ifstream text(file.path());
    std::vector<Line>& lines = files.emplace_back();
    std::string symbol;
    for (Line line; text >> line.order >> line.start >> line.end >> symbol;) {
      // CUPTI gives 0 for a time that it could not take.
      line.end = std::max(line.start, line.end);
      auto& [name, total] = *totals.try_emplace(symbol).first;
      total += static_cast<double>(line.end - line.start) * nanosecond;
      line.symbol = &name;
      lines.push_back(line);
    }
    std::ranges::sort(lines, {}, [](const Line& line) { return std::pair(line.order, line.start); });
  }
  Profile profile;
  for (const auto& [symbol, seconds] : totals) {
    profile.entries.push_back({symbol, plain_signature(symbol), seconds});
  }
  std::ranges::stable_sort(profile.entries, std::greater(), &Profile::Entry::seconds);
  std::map<std::string, std::size_t> places;
  for (const Profile::Entry& entry : profile.entries) {
    places.try_emplace(entry.symbol, places.size());
  }
  for (const std::vector<Line>& lines : files) {
    std::vector<Profile::Event>& events = profile.processes.emplace_back();
    // The clock counts from 1970, which is too much for a double to keep nanoseconds.
    const auto since = [&](std::uint64_t time) {
      return static_cast<double>(static_cast<std::int64_t>(time - lines[0].start)) * nanosecond;
    };
    for (const Line& line : lines) {
      events.push_back({places.at(*line.symbol), since(line.start), since(line.end)});
    }
  }
  return profile;
}

std::vector<Pick> pick_launches(const Profile& profile, std::size_t entry) {
  std::vector<Pick> all;
  for (const auto& events : profile.processes) {
    std::vector<Pick> own;
    for (const Profile::Event& event : events) {
      if (event.entry == entry) {
        own.push_back({own.size(), event.end - event.start});
      }
    }
    all = own.size() > all.size() ? own : all;
  }
  const std::array ends = {all.at(0), all.back()};
  std::ranges::stable_sort(all, {}, &Pick::seconds);
  const double total = std::accumulate(all.begin(), all.end(), 0.0,
                                       [](double sum, const Pick& pick) { return sum + pick.seconds; });
  const auto at_share = [&](double share) {
    double sum = 0;
    return *std::ranges::find_if(all,
                                 [&](const Pick& pick) { return (sum += pick.seconds) >= share * total; });
  };
  const bool varies = at_share(5.0 / 6).seconds > 1.3 * at_share(1.0 / 6).seconds;
  const std::vector<double> shares = varies ? std::vector{5.0 / 6, 0.5, 1.0 / 6} : std::vector{0.5};

  std::vector<Pick> picks;
  const auto add = [&](const Pick& pick, double launches) {
    auto known = std::ranges::find(picks, pick.ordinal, &Pick::ordinal);
    if (known == picks.end()) {
      known = picks.insert(known, {pick.ordinal, pick.seconds, 0, all.size()});
    }
    known->launches += launches;
  };
  for (const double share : shares) {
    const Pick pick = at_share(share);
    add(pick, total > 0 ? profile.entries[entry].seconds / static_cast<double>(shares.size()) / pick.seconds
                        : static_cast<double>(all.size()));
  }
  for (const Pick& end : ends) {
    add(end, 0);
  }
  return picks;
}

}  // namespace kernhone
