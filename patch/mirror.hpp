#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "support/files.hpp"

namespace kernhone {

// Whether to leave out a folder, with all that is in it.
using Excluded = std::function<bool(const fs::path&)>;

// For the entries that are not to be copied: what a link in their place leads to, or "" to leave them out.
using StandIns = std::map<fs::path, fs::path>;

// Makes `to` the same as `from`, times included, copying only what differs. Files are cloned where the file
// system can, and never linked. Throws InputError if there is no room.
void mirror(const fs::path& from, const fs::path& to, const Excluded& excluded = {},
            const StandIns& stand_ins = {});

}  // namespace kernhone
