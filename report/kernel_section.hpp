#pragma once

#include <map>

#include "record/record.hpp"

namespace kernhone {

// What the parts of a report share.
struct Page {
  const Record& record;
  const RunState& state;
  // The run's, and the way to it from the project's root.
  fs::path folder;
  fs::path path;
  // By id. Each is taken out as it is shown.
  std::map<std::string, Exchange> exchanges;

  // "3.20x", and whether that is an estimate.
  std::string factor(double speedup) const;
};

std::string kernel_section(Page& page, const KernelState& kernel);

// Its prompt, its reply, its tokens and its cost.
std::string exchange_html(const Exchange& exchange);

}  // namespace kernhone
