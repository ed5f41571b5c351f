#include "replay/snapshots.hpp"

#include <algorithm>

#include "support/compression.hpp"
#include "support/error.hpp"

namespace kernhone {

Snapshots::Snapshots(const std::filesystem::path& folder, std::span<const Workload> workloads) {
  for (const Workload& workload : workloads) {
    for (const Allocation& allocation : workload.allocations) {
      for (const std::string& name : {allocation.before, allocation.after}) {
        if (!name.empty() && !files_.try_emplace(name, folder / name, std::ios::binary).first->second) {
          throw InputError((folder / name).string() + ": the snapshot of `" + allocation.name +
                           "` is missing\n  take it again with `kernhone extract` or `kernhone resume`");
        }
      }
    }
  }
}

Bytes Snapshots::read(const std::string& name, std::size_t size) {
  if (name.empty()) {
    return {};
  }
  std::ifstream& file = files_.at(name);
  file.clear();
  if (name.ends_with(compressed_ending)) {
    try {
      return expand(file.seekg(0), size);
    } catch (const InputError& error) {
      throw InputError("the snapshot " + name + " is damaged: " + error.what() +
                       "\n  take it again with `kernhone extract`");
    }
  }
  Bytes bytes(std::min(size, static_cast<std::size_t>(file.seekg(0, std::ios::end).tellg())));
  file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

}  // namespace kernhone
