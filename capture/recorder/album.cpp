#include "capture/recorder/album.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>

#include "kernel/cuda_driver.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"

namespace kernhone::recording {
namespace {

constexpr std::size_t part_size = std::size_t{16} << 20;

std::uint64_t bytes_in(const std::filesystem::path& folder) {
  std::uint64_t total = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    // Another process may have renamed it since.
    std::error_code gone;
    const std::uint64_t size = file.file_size(gone);
    total += gone ? 0 : size;
  }
  return total;
}

}  // namespace

std::string scan(const Block& block, const std::function<void(std::string_view)>& look) {
  std::string part;
  std::size_t done = 0;
  return digest_of_parts([&] {
    part.resize(std::min(part_size, block.size - done));
    if (!part.empty()) {
      driver().check(
          driver().cuMemcpy(reinterpret_cast<CUdeviceptr>(part.data()), block.address + done, part.size()),
          "copy an allocation");
      done += part.size();
    }
    if (look) {
      look(part);
    }
    return std::string_view(part);
  });
}

void keep(const std::filesystem::path& folder, std::span<Block> blocks, std::string Block::* name,
          std::uint64_t room) {
  const auto is_missing = [&](const Block& block) {
    return !std::filesystem::exists(folder / (block.*name));
  };
  std::set<std::string> missing;
  std::uint64_t needed = 0;
  for (const Block& block : blocks) {
    needed += is_missing(block) && missing.insert(block.*name).second ? block.size : 0;
  }
  if (needed > 0 && bytes_in(folder) + needed > room) {
    throw Error("there is no room for " + std::to_string((needed >> 20) + 1) +
                " MiB more of snapshots; raise --snapshot-gib");
  }
  for (Block& block : blocks) {
    if (is_missing(block)) {
      // The host may have written to pinned or managed memory since it was scanned.
      write_whole(folder, [&](std::ostream& file) {
        return block.*name = scan(block, [&](std::string_view part) { file << part; });
      });
    }
  }
}

void write_whole(const std::filesystem::path& folder, const std::function<std::string(std::ostream&)>& fill) {
  const std::filesystem::path partial = folder / (std::to_string(getpid()) + ".partial");
  std::ofstream file(partial, std::ios::binary);
  const std::string name = fill(file);
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    std::filesystem::remove(partial);
    throw Error("cannot write a snapshot: " + cause);
  }
  std::filesystem::rename(partial, folder / name);
}

}  // namespace kernhone::recording
