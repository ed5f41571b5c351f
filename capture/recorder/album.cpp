#include "capture/recorder/album.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <fstream>
#include <future>
#include <map>
#include <optional>
#include <utility>

#include "capture/recorder/runtime.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"

namespace kernhone::recording {
namespace {

constexpr std::size_t part_size = std::size_t{16} << 20;
constexpr std::size_t parts_at_once = 8;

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

// A file that is removed unless it is finished. It is open only while it is written to, as there may be many.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& folder)
      : path_(folder / (std::to_string(getpid()) + "-" + std::to_string(++count) + ".partial")) {}
  Draft(Draft&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~Draft() {
    std::error_code gone;
    std::filesystem::remove(path_, gone);
  }

  void append(std::string_view bytes) {
    if (!(std::ofstream(path_, std::ios::binary | std::ios::app) << bytes << std::flush)) {
      throw Error(std::string("cannot write a snapshot: ") + std::strerror(errno));
    }
  }
  void finish(const std::string& name) { std::filesystem::rename(path_, path_.parent_path() / name); }

 private:
  static inline std::atomic<std::uint64_t> count = 0;
  std::filesystem::path path_;
};

// The application waits meanwhile, so several parts are compressed at once.
std::string scan_into_frames(const Block& block, const std::function<void(std::string_view)>& write) {
  std::deque<std::future<std::string>> frames;
  const auto write_all_but = [&](std::size_t count) {
    for (; frames.size() > count; frames.pop_front()) {
      write(frames.front().get());
    }
  };
  std::string name = scan(block, [&](std::string_view part) {
    if (!part.empty()) {
      frames.push_back(std::async(std::launch::async, compress, std::string(part)));
    }
    write_all_but(parts_at_once);
  });
  write_all_but(0);
  return name;
}

}  // namespace

std::string scan(const Block& block, const std::function<void(std::string_view)>& look) {
  std::string part;
  std::size_t done = 0;
  return digest_of_parts([&] {
           part.resize(std::min(part_size, block.size - done));
           if (!part.empty()) {
             read_memory(part.data(), block.address + done, part.size());
             done += part.size();
           }
           if (look) {
             look(part);
           }
           return std::string_view(part);
         })
      .append(compressed_ending);
}

void keep(const std::filesystem::path& folder, std::span<Block> blocks, std::string Block::* name,
          std::uint64_t room) {
  std::map<std::string, Draft> drafts;
  std::optional<std::uint64_t> used;
  for (Block& block : blocks) {
    if (drafts.contains(block.*name) || std::filesystem::exists(folder / (block.*name))) {
      continue;
    }
    used = used ? used : bytes_in(folder);
    Draft draft(folder);
    // The host may have written to pinned or managed memory since it was scanned.
    block.*name = scan_into_frames(block, [&](std::string_view frame) {
      *used += frame.size();
      if (*used > room) {
        throw Error("there is no room for its snapshots; raise --snapshot-gib");
      }
      draft.append(frame);
    });
    drafts.try_emplace(block.*name, std::move(draft));
  }
  for (auto& [file, draft] : drafts) {
    draft.finish(file);
  }
}

void write_whole(const std::filesystem::path& file, std::string_view bytes) {
  Draft draft(file.parent_path());
  draft.append(bytes);
  draft.finish(file.filename());
}

}  // namespace kernhone::recording
