#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"
#include "support/files.hpp"

namespace kernhone {

// What puts a variant into the project.
struct Change {
  // By file, relative to the project's root. The ranges are in the original files.
  std::map<std::string, std::vector<Edit>> edits;
  // The launches that still run the original, each as "FILE:LINE: why".
  std::vector<std::string> sites_left;
};

// Why no patch can be made of this variant in any configuration, or nothing if one can. Reads no file.
std::optional<std::string> patch_obstacle(const Kernel& kernel, const Variant& variant);

// Reads the original files under `root`. Throws InputError with the patch_obstacle if there is one, and if a
// file is no longer what the kernel was extracted from.
Change make_change(const fs::path& root, const Kernel& kernel, const Variant& variant, const Config& config);

}  // namespace kernhone
