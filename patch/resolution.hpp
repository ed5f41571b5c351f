#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "patch/message.hpp"
#include "support/files.hpp"

// A variant is judged with only what its kernel uses. The project may also have an overload, a specialisation
// or a declaration in an inner namespace that a name in the variant would stand for instead.
namespace kernhone {

// Extracts the kernels with these names again, with these bytes for the files.
using Rereader = std::function<std::vector<Kernel>(const std::vector<std::string>& names,
                                                   const std::map<std::string, std::string>& files)>;

// Says what the new code uses in the patched `files` that it was not judged with, if anything.
std::optional<std::string> unjudged_use(const fs::path& root, const Winner& winner,
                                        const std::map<std::string, std::string>& files,
                                        const Rereader& reread);

}  // namespace kernhone
