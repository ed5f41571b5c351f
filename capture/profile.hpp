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
    bool is_cooperative = false;
    // The part of its time that graphs launched.
    double graph_seconds = 0;
  };
  struct Event {
    std::size_t entry = 0;
    // From the start of the run's first kernel.
    double start = 0;
    double end = 0;
    std::uint64_t blocks = 0;
    // The same for launches whose blocks have the same shape.
    std::uint32_t block_shape = 0;
  };

  // How an OpenCL kernel was built, and where it ran.
  struct Build {
    std::string kernel;
    std::string source;
    std::string options;
    std::string folder;
    std::string device;
  };
  // The one with the most time first.
  std::vector<Entry> entries;
  // For each process that started the recorder, its launches in the order in which it made them.
  std::vector<std::vector<Event>> processes;
  std::vector<Build> builds;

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

// One launch if all take about as long, else one for each third of the time. Added to check on are the first
// and the last, and those whose block or size of grid is unlike any of these.
std::vector<Pick> pick_launches(const Profile& profile, std::size_t entry);

}  // namespace kernhone
