#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace kernhone {

// The kernels that one run of an application launched.
struct Profile {
  struct Entry {
    // Mangled, and as plain_signature() gives it.
    std::string symbol;
    std::string signature;
    double seconds = 0;
  };
  struct Event {
    std::size_t entry = 0;
    double start = 0;
    double end = 0;
  };

  // The one with the most time first.
  std::vector<Entry> entries;
  // For each process, its launches in the order in which it made them.
  std::vector<std::vector<Event>> processes;

  double seconds() const;
};

// Throws Error if the recorder could not work.
Profile read_profile(const fs::path& folder);

// A launch to capture, by its place among its entry's launches in one process.
struct Pick {
  std::uint64_t ordinal = 0;
  double seconds = 0;
  // How many launches it stands for; 0 for one that is kept from the search.
  double launches = 0;
  std::uint64_t out_of = 0;
};

// One launch if all take about as long, else one for each third of the time. The first and the last are
// added.
std::vector<Pick> pick_launches(const Profile& profile, std::size_t entry);

}  // namespace kernhone
