#pragma once

#include <map>
#include <string>
#include <vector>

#include "extractor/host_code.hpp"
#include "kernel/kernel.hpp"

namespace kernhone {

// By site_key. A site may see other parameter names than the definition has, so the keys of
// LaunchFacts::arguments are still "2.cells" for a parameter and "@ns::table[0]" for a global.
using FactsBySite = std::map<std::string, std::vector<LaunchFacts>>;

// Runs the host code on what is known of its values, as if the program were started with no arguments.
FactsBySite find_launch_facts(const std::vector<const LoweredCode*>& units);

// Those of one site, with the kernel's names.
std::vector<LaunchFacts> facts_at(const FactsBySite& facts, const Kernel& kernel, const LaunchSite& site);

}  // namespace kernhone
