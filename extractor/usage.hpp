#pragma once

#include <string>
#include <vector>

#include "extractor/rules.hpp"
#include "extractor/uses.hpp"
#include "kernel/program.hpp"

namespace kernhone {

struct CodeUsage {
  // In the text of the variant, or of the original's functions, whether it runs or not.
  std::vector<Use> written;
  // In what the program's entries reach, as it is instantiated.
  std::vector<Use> running;
  std::vector<PointerParameter> pointers;
};

struct Subject {
  bool is_variant = false;
  // Its code stands in the user's own scope, not in a namespace of its own.
  bool is_spliced = false;
  // The functions that it may define for the host too.
  std::vector<std::string> on_host;
};

CodeUsage usage_of(const Program& program, const Subject& subject);

}  // namespace kernhone
