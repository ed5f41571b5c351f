#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

struct Extraction {
  // In the order of their files and lines.
  std::vector<Kernel> kernels;
  std::vector<std::string> warnings;
};

// The kernels that these commands compile, merged across translation units. `names` holds the unqualified
// names that are wanted, or nothing for all. A kernel's id does not depend on `names`,
// but its launches' facts come only from the files that mention one of them.
Extraction extract_kernels(const fs::path& root, const std::vector<CompileCommand>& commands,
                           const std::vector<std::string>& names = {});

// All the kernels, of which only the ids, names, places and launch sites' places are to be used. What each
// translation unit gives is kept in the folder `cache` for the next call.
Extraction list_kernels(const fs::path& root, const std::vector<CompileCommand>& commands,
                        const fs::path& cache = cache_folder() / "sources-v1");

// The kernels that match any selector: an id, a name, a qualified name, or "regex:RE" found in one of those.
// No selectors select all. Throws InputError, with the closest name, for a selector that matches nothing.
std::vector<Kernel> select_kernels(const std::vector<Kernel>& kernels,
                                   const std::vector<std::string>& selectors);

}  // namespace kernhone
