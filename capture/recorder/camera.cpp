#include "capture/recorder/camera.hpp"

#include <elf.h>
#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <utility>

#include "capture/recorder/album.hpp"
#include "capture/recorder/runtime.hpp"
#include "support/error.hpp"

namespace kernhone::recording {
namespace {

constexpr std::size_t shot_limit = std::size_t{16} << 30;
constexpr std::size_t pattern_limit = 4;
constexpr std::size_t site_limit = 4;

template <class T>
T read_at(std::string_view bytes, std::size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof value);
  }
  return value;
}

std::uint64_t pointer_at(const std::vector<std::uint8_t>& arguments, std::size_t offset) {
  return read_at<std::uint64_t>({reinterpret_cast<const char*>(arguments.data()), arguments.size()}, offset);
}

void add_block(std::uint64_t address, std::vector<Block>& blocks) {
  if (std::ranges::none_of(blocks,
                           [&](const Block& block) { return address - block.address < block.size; })) {
    if (const Block block = block_at(address); block.size > 0) {
      blocks.push_back(block);
    }
  }
}

// Types are followed later. Here any word that the driver takes for an address is followed.
void add_blocks_named_in(std::string_view bytes, std::vector<Block>& blocks) {
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bytes.size(); at += sizeof(std::uint64_t)) {
    // Two small integers side by side also lie under 2^47, but seldom over 2^46, where Linux maps memory.
    if (const auto word = read_at<std::uint64_t>(bytes, at); word >> 46 == 1 || word >> 46 == 3) {
      add_block(word, blocks);
    }
  }
}

std::vector<std::uint8_t> arguments_of(const Call& call, const Wish& wish) {
  const auto* packed = static_cast<const char*>(call.packed);
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < wish.parameters.size() && (call.parameters != nullptr || packed != nullptr);
       ++i) {
    const auto [offset, size] = wish.parameters[i];
    bytes.resize(offset + size);
    std::memcpy(bytes.data() + offset, call.parameters != nullptr ? call.parameters[i] : packed + offset,
                size);
  }
  return bytes;
}

// For each pointer, the first that is equal to it and the first that shares its allocation.
std::vector<int> pattern_of(const std::vector<std::uint8_t>& arguments, const Wish& wish) {
  std::vector<std::uint64_t> seen;
  std::vector<int> pattern;
  for (const std::size_t offset : wish.pointers) {
    const std::uint64_t pointer = pointer_at(arguments, offset);
    for (const std::uint64_t key : {pointer, ~block_at(pointer).address}) {
      seen.push_back(key);
      pattern.push_back(pointer == 0 ? -1 : static_cast<int>(std::ranges::find(seen, key) - seen.begin()));
    }
  }
  return pattern;
}

// The functions that led to this launch. A wrapper may launch for many callers, so all count.
std::vector<void*> call_site() {
  std::vector<void*> returns(64);
  returns.resize(static_cast<std::size_t>(backtrace(returns.data(), static_cast<int>(returns.size()))));
  return returns;
}

std::uint64_t room_for(const Shot& shot, const Wish& wish) {
  return std::ranges::count(wish.ordinals, shot.ordinal) > 0 ? wish.room : wish.spare_room;
}

}  // namespace

Camera::Camera(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::ifstream file(folder_ / wishes_file);
  for (const Wish& wish : nlohmann::json::parse(file).get<std::vector<Wish>>()) {
    subjects_.try_emplace(wish.symbol, Subject{wish, subjects_.size()});
  }
}

const Wish* Camera::wish_for(std::string_view symbol) const {
  const auto found = subjects_.find(symbol);
  return found != subjects_.end() ? &found->second.wish : nullptr;
}

void Camera::saw_variable(std::string_view symbol) {
  const std::scoped_lock lock(variables_mutex_);
  variables_.emplace(symbol);
}

void Camera::saw_module(std::string_view cubin) {
  const auto header = read_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t i = 0; cubin.starts_with(ELFMAG) && i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    for (std::size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(cubin, table.sh_offset + at);
      const std::string_view name =
          cubin.substr(std::min(section(table.sh_link).sh_offset + symbol.st_name, cubin.size()));
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC && symbol.st_size > 0) {
        saw_variable(name.substr(0, name.find('\0')));
      }
    }
  }
}

Camera::Subject* Camera::subject_of(const Call& call) {
  const auto found = subjects_.find(std::string_view(call.symbol != nullptr ? call.symbol : ""));
  return found != subjects_.end() ? &found->second : nullptr;
}

std::optional<Camera::Pose> Camera::pose_of(const Call& call) {
  Subject* subject = subject_of(call);
  if (subject == nullptr) {
    return std::nullopt;
  }
  return Pose{subject,   call.function, call.geometry, arguments_of(call, subject->wish),
              call.node, call.obstacle};
}

void Camera::add_globals(void* launched, const Wish& wish, Shot& shot) {
  std::set<std::string> symbols(wish.globals.begin(), wish.globals.end());
  {
    const std::scoped_lock lock(variables_mutex_);
    std::ranges::copy_if(variables_, std::inserter(symbols, symbols.end()), [&](const std::string& symbol) {
      return std::ranges::any_of(wish.globals,
                                 [&](const std::string& name) { return symbol.find(name) != symbol.npos; });
    });
  }
  for (const std::string& symbol : symbols) {
    if (const std::optional<Block> block = global_near(launched, symbol)) {
      shot.blocks.push_back(*block);
    }
  }
}

void Camera::take(const Pose& pose, Shot& shot) {
  const Wish& wish = pose.subject->wish;
  if (pose.obstacle != nullptr) {
    throw Error(pose.obstacle);
  }
  synchronize("wait for earlier kernels");
  if (!wish.globals.empty()) {
    add_globals(pose.function, wish, shot);
  }
  for (const std::size_t offset : wish.pointers) {
    add_block(pointer_at(shot.arguments, offset), shot.blocks);
  }
  std::size_t total = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (std::size_t i = 0; i < shot.blocks.size(); ++i) {
    total += shot.blocks[i].size;
    if (total > shot_limit) {
      throw Error("it reaches more than 16 GiB of memory, the most that is captured");
    }
    const std::string name = scan(Block(shot.blocks[i]), [&](std::string_view part) {
      add_blocks_named_in(wish.deep ? part : "", shot.blocks);
    });
    shot.blocks[i].before = name;
  }
  keep(folder_, shot.blocks, &Block::before, room_for(shot, wish));
  std::size_t known = 0;
  const std::set<std::string> earlier = std::exchange(last_found_, {});
  for (const Block& block : shot.blocks) {
    known += earlier.contains(block.before) ? block.size : 0;
    last_found_.insert(block.before);
  }
  shot.is_new = 2 * known < total;
}

std::filesystem::path Camera::claim_of(const Shot& shot) const {
  return folder_ / (shot_file(shot.wish, shot.ordinal) + ".claim");
}

void Camera::deliver(const Shot& shot) const {
  write_whole(folder_ / shot_file(shot.wish, shot.ordinal), nlohmann::json(shot).dump());
}

std::optional<Shot> Camera::shoot(const Pose& pose) {
  Subject& subject = *pose.subject;
  const Wish& wish = subject.wish;
  Shot shot{subject.index, subject.launches, "", pose.geometry, pose.arguments};
  const bool has_new_pattern = subject.patterns.size() < pattern_limit &&
                               subject.patterns.insert(pattern_of(shot.arguments, wish)).second;
  const bool has_new_site = subject.sites.size() < site_limit && subject.sites.insert(call_site()).second;
  if (!has_new_pattern && !has_new_site && std::ranges::count(wish.ordinals, shot.ordinal) == 0 &&
      std::ranges::count(wish.spare_ordinals, shot.ordinal) == 0) {
    return std::nullopt;
  }
  // Of several processes, such as MPI ranks, the first to get here takes it.
  const int claim = open(claim_of(shot).c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (claim < 0) {
    return std::nullopt;
  }
  close(claim);
  try {
    take(pose, shot);
  } catch (const std::exception& error) {
    shot.failure = error.what();
  }
  return shot;
}

void Camera::before(const Call& call) {
  launching_.lock();
  if (const std::optional<Pose> pose = pose_of(call); pose && runs_now(call.stream)) {
    open_ = shoot(*pose);
  }
}

void Camera::after(const Call& call, bool launched) {
  const std::scoped_lock lock(std::adopt_lock, launching_);
  Subject* subject = subject_of(call);
  if (subject != nullptr && launched && runs_now(call.stream)) {
    ++subject->launches;
  }
  std::optional<Shot> shot = std::exchange(open_, std::nullopt);
  if (shot && !launched) {
    std::filesystem::remove(claim_of(*shot));
  }
  if (!shot || !launched || subject == nullptr) {
    return;
  }
  try {
    if (shot->failure.empty()) {
      synchronize("run the kernel");
      for (Block& block : shot->blocks) {
        block.after = scan(block);
      }
      keep(folder_, shot->blocks, &Block::after, room_for(*shot, subject->wish));
    }
  } catch (const std::exception& error) {
    shot->failure = error.what();
  }
  deliver(*shot);
}

void Camera::saw_graph(void* graph, const std::vector<Call>& calls) {
  const std::scoped_lock lock(launching_);
  std::vector<Pose>& poses = graphs_[graph] = {};
  for (const Call& call : calls) {
    if (std::optional<Pose> pose = pose_of(call)) {
      poses.push_back(std::move(*pose));
    }
  }
}

void Camera::saw_node(void* graph, const Call& call) {
  const std::scoped_lock lock(launching_);
  std::vector<Pose>& poses = graphs_[graph];
  auto place = std::ranges::find(poses, call.node, &Pose::node);
  place = place != poses.end() ? poses.erase(place) : place;
  if (std::optional<Pose> pose = pose_of(call)) {
    poses.insert(place, std::move(*pose));
  }
}

void Camera::after_graph(void* graph, void* stream) {
  const std::scoped_lock lock(launching_);
  if (!runs_now(stream)) {
    return;
  }
  for (const Pose& pose : graphs_[graph]) {
    if (std::optional<Shot> shot = shoot(pose)) {
      shot->in_graph = true;
      deliver(*shot);
    }
    ++pose.subject->launches;
  }
}

}  // namespace kernhone::recording
