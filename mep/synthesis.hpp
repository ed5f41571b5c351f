#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"
#include "mep/completion.hpp"
#include "mep/hints.hpp"
#include "support/files.hpp"

namespace kernhone {

struct Synthesis {
  std::vector<Workload> workloads;
  // An estimate for all of the kernel's launches, at the source's own sizes.
  double seconds = 0;
  // The launches whose instance or block no workload has, by their place in Kernel::launches, and why.
  std::map<std::size_t, std::string> unchecked_sites;
  // Where the workloads fall short of the source's launches, in the words of Evidence::checks_missing.
  std::vector<std::string> gaps;
  // With no workloads: what neither the source nor the hints tell, as the keys of Hints,
  std::vector<std::string> unknown;
  // a table for kernhone.toml to fill in and paste, if hints can help,
  std::string stanza;
  // and a sentence that says what is in the way.
  std::string obstacle;
};

// Up to three workloads for each instance, and more for a site's own block or numbers; the same ones every
// time. A snapshot is written as its raw bytes to snapshots/digest(bytes).
Synthesis synthesise(const Kernel& kernel, const Hints& hints, const fs::path& snapshots,
                     const Surveyor& survey);

}  // namespace kernhone
