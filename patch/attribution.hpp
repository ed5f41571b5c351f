#pragma once

#include <vector>

#include "capture/profile.hpp"
#include "patch/message.hpp"

namespace kernhone {

// An event of a profile that is one kernel's, patched or not.
struct Part {
  const Profile::Event* event = nullptr;
  // It belongs to the same plan as the part before it, which ended `gap` seconds before it began.
  bool continues = false;
  double gap = 0;
  // It ran the code of a variant, if the application was patched.
  bool is_new = false;
};

std::vector<Part> parts_of(const Profile& profile, const Winner& winner);

// For an OpenCL variant with no plan, whose kernel keeps its name: whether the application built it from a
// source with the new code, and not from a binary or an unpatched file.
bool has_built_splice(const Profile& profile, const Winner& winner);

}  // namespace kernhone
