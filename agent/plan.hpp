#pragma once

#include <string>

#include "agent/run.hpp"

// What the user is told before leaving a run to itself.
namespace kernhone {

// Before anything is built: the size of the copy, and how often the application will run.
std::string outlook_text(const Run& run);

// Once the kernels are known: their shares, those that are skipped, the disk, the budgets, and what source
// goes to which model.
std::string plan_text(const Run& run);

}  // namespace kernhone
