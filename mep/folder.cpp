#include "mep/folder.hpp"

#include "mep/integrity.hpp"
#include "mep/standalone.hpp"

namespace kernhone {
namespace {

void take_snapshots(const fs::path& from, const fs::path& to, const std::vector<Workload>& workloads) {
  fs::create_directories(to);
  for (const Workload& workload : workloads) {
    for (const Allocation& allocation : workload.allocations) {
      for (const std::string& name : {allocation.before, allocation.after}) {
        // Snapshots are never written to, so kernels that share one can share its file.
        std::error_code unlinkable;
        if (!name.empty() && !fs::exists(to / name)) {
          fs::create_hard_link(from / name, to / name, unlinkable);
        }
        if (unlinkable) {
          fs::copy_file(from / name, to / name);
        }
      }
    }
  }
}

}  // namespace

void write_mep(const fs::path& folder, const Mep& mep, const std::vector<std::string>& gaps) {
  for (const char* part : {"build", "harness", "snapshots"}) {
    fs::remove_all(folder / part);
  }
  take_snapshots(mep.snapshots, folder / "snapshots", mep.workloads);
  write_standalone(folder, mep);
  write_description(folder, {mep.kernel, mep.workloads, gaps});
}

std::vector<std::string> read_gaps(const fs::path& folder) { return read_description(folder).gaps; }

Mep read_mep(const fs::path& folder) {
  Description description = read_description(folder);
  Mep mep{std::move(description.kernel), std::move(description.workloads),
          fs::absolute(folder / "snapshots").string()};
  if (const std::optional<std::string> flaw = flaw_of(mep)) {
    throw damaged_mep(folder, *flaw);
  }
  return mep;
}

}  // namespace kernhone
