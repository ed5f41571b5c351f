#pragma once

#include <set>

#include "extractor/facts.hpp"

namespace kernhone {

using HostFunctions = std::map<std::string, const HostFunction*>;

// Which launch sites each piece of code leads to.
class LaunchGraph {
 public:
  explicit LaunchGraph(const HostFunctions& functions) : functions_(functions) {}

  // An allocation counts as the site "".
  const std::set<std::string>& of(const HostNode& node);
  // By the code that `of` has been asked about.
  const std::set<std::string>& called() const { return called_; }

 private:
  void collect(const HostNode& node, std::set<std::string>& sites);

  const HostFunctions& functions_;
  std::map<const HostNode*, std::set<std::string>> sites_;
  std::set<std::string> called_;
};

// Starts the units' globals and runs `root`: with defaults as a `main` that has no arguments and no
// environment, and otherwise with nothing known of them.
FactsBySite interpret_host_code(const HostFunctions& functions, LaunchGraph& graph,
                                const std::vector<const LoweredCode*>& units, const std::string& root,
                                bool with_defaults);

}  // namespace kernhone
