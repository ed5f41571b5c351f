#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace kernhone {

// Every header that a text could include. Conditions are ignored, and so is the order of the folders.
struct Included {
  // Each with the digest of its text.
  std::vector<std::pair<fs::path, std::string>> read;
  // Those of a toolkit or the system, which are not followed.
  std::vector<fs::path> installed;
};

// `folder` is the text's own. Nothing if a macro names a header, or one cannot be read.
std::optional<Included> included_by(std::string_view text, const fs::path& folder,
                                    const std::vector<std::string>& include_folders,
                                    const std::vector<fs::path>& installed_folders = {});

}  // namespace kernhone
