#include "capture/profile.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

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
  Profile::Event event;
};

constexpr double nanosecond = 1e-9;
constexpr std::size_t block_shape_limit = 4;

struct Launch {
  Pick pick;
  const Profile::Event* event = nullptr;
};

// Those of the process that has the most.
std::vector<Launch> launches_of(const Profile& profile, std::size_t entry) {
  std::vector<Launch> most;
  for (const auto& events : profile.processes) {
    std::vector<Launch> own;
    for (const Profile::Event& event : events) {
      if (event.entry == entry) {
        own.push_back({{own.size(), event.end - event.start}, &event});
      }
    }
    most = own.size() > most.size() ? own : most;
  }
  return most;
}

// The launches with a shape that none of the picks has.
std::vector<Pick> other_shapes(const std::vector<Launch>& launches, const std::vector<Pick>& picks) {
  std::set<std::uint32_t> shapes;
  std::set<std::uint64_t> grids;
  const auto note = [&](const Launch& launch) {
    shapes.insert(launch.event->block_shape);
    grids.insert(launch.event->blocks);
    return launch.pick;
  };
  for (const Pick& pick : picks) {
    note(launches.at(pick.ordinal));
  }
  std::vector<Pick> others;
  for (const Launch& launch : launches) {
    if (shapes.size() < block_shape_limit && !shapes.contains(launch.event->block_shape)) {
      others.push_back(note(launch));
    }
  }
  const auto [least, most] =
      std::ranges::minmax(launches, {}, [](const Launch& launch) { return launch.event->blocks; });
  if (2 * least.event->blocks <= *grids.begin() && least.event->blocks > 0) {
    others.push_back(note(least));
  }
  if (most.event->blocks >= 2 * *grids.rbegin() && most.event->blocks > 0) {
    others.push_back(note(most));
  }
  return others;
}

std::vector<Profile::Build> builds_in(const fs::path& folder) {
  std::vector<Profile::Build> builds;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (file.extension() == recording::program_ending) {
      const auto built = nlohmann::json::from_cbor(read_file(file)).get<recording::BuiltProgram>();
      builds.push_back({built.kernel, built.source, built.options, built.folder, built.device});
    }
  }
  return builds;
}

}  // namespace

double Profile::seconds() const {
  return std::accumulate(entries.begin(), entries.end(), 0.0,
                         [](double sum, const Entry& entry) { return sum + entry.seconds; });
}

Profile read_profile(const fs::path& folder) {
  if (fs::exists(folder / recording::trouble_file)) {
    throw Error("the application could not be recorded: " + read_file(folder / recording::trouble_file) +
                "\n  run it under no other profiler, with the toolkit that it was built with");
  }
  std::map<std::string, Profile::Entry> entries;
  std::map<std::string, std::uint32_t> shapes;
  std::vector<std::vector<Line>> files;
  std::uint64_t origin = std::numeric_limits<std::uint64_t>::max();
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != recording::profile_ending) {
      continue;
    }
    std::ifstream text(file.path());
    std::vector<Line>& lines = files.emplace_back();
    std::istringstream words;
    // A process that was killed may have left part of a line.
    for (std::string row; std::getline(text, row) && !text.eof();) {
      Line line;
      std::string symbol;
      std::string shape;
      char way = 0;
      words.clear();
      words.str(row);
      words >> line.order >> line.start >> line.end >> symbol >> line.event.blocks >> shape >> way;
      // CUPTI gives 0 for a time that it could not take.
      line.end = std::max(line.start, line.end);
      origin = std::min(origin, line.start);
      auto& [name, entry] = *entries.try_emplace(symbol).first;
      const double seconds = static_cast<double>(line.end - line.start) * nanosecond;
      entry.seconds += seconds;
      entry.is_cooperative |= way == static_cast<char>(recording::Way::cooperative);
      line.symbol = &name;
      line.event.block_shape = shapes.try_emplace(shape, shapes.size()).first->second;
      entry.graph_seconds += way == static_cast<char>(recording::Way::graph) ? seconds : 0;
      lines.push_back(line);
    }
    std::ranges::sort(lines, {}, [](const Line& line) { return std::pair(line.order, line.start); });
  }
  Profile profile{.builds = builds_in(folder)};
  for (const auto& [symbol, entry] : entries) {
    profile.entries.push_back(
        {symbol, plain_signature(symbol), entry.seconds, entry.is_cooperative, entry.graph_seconds});
  }
  std::ranges::stable_sort(profile.entries, std::greater(), &Profile::Entry::seconds);
  std::map<std::string, std::size_t> places;
  for (const Profile::Entry& entry : profile.entries) {
    places.try_emplace(entry.symbol, places.size());
  }
  // The clock counts from 1970, which is too much for a double to keep nanoseconds.
  const auto since = [&](std::uint64_t time) {
    return static_cast<double>(static_cast<std::int64_t>(time - origin)) * nanosecond;
  };
  for (const std::vector<Line>& lines : files) {
    std::vector<Profile::Event>& events = profile.processes.emplace_back();
    for (const Line& line : lines) {
      Profile::Event& event = events.emplace_back(line.event);
      event.entry = places.at(*line.symbol);
      event.start = since(line.start);
      event.end = since(line.end);
    }
  }
  return profile;
}

std::vector<Pick> pick_launches(const Profile& profile, std::size_t entry) {
  const std::vector<Launch> launches_in_order = launches_of(profile, entry);
  std::vector<Pick> all(launches_in_order.size());
  std::ranges::transform(launches_in_order, all.begin(), &Launch::pick);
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
  for (const Pick& other : other_shapes(launches_in_order, picks)) {
    add(other, 0);
  }
  return picks;
}

}  // namespace kernhone
