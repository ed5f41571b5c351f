#pragma once

#include <nlohmann/json.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

// What kernhone and the recorder inside an application leave for each other, in one folder.
namespace kernhone::recording {

inline constexpr const char* folder_variable = "KERNHONE_RECORDING";
inline constexpr const char* cupti_variable = "KERNHONE_CUPTI";

// Each process that starts the recorder makes a file PID.profile. Unless it captures, it writes a line there
// for each launch: "ORDER START END SYMBOL BLOCKS BLOCK WAY", with BLOCK as in 32x8x1.
inline constexpr const char* profile_ending = ".profile";
enum class Way : char { plain = 'p', graph = 'g', cooperative = 'c' };
// With this file the recorder captures.
inline constexpr const char* wishes_file = "wishes.json";
// With the first of these files, the recorder waits for the second and then ends its process.
inline constexpr const char* cutoff_file = "cutoff";
inline constexpr const char* due_file = "due";
inline constexpr std::chrono::milliseconds poll_interval{50};
// MPI ends every rank when one exits, so each waits this long for the others to write their profiles.
inline constexpr std::chrono::seconds time_to_finish{1};
// Why the recorder could not work.
inline constexpr const char* trouble_file = "trouble.txt";

// The OpenCL recorder writes one of these, as CBOR, for each kernel that is launched.
inline constexpr const char* program_ending = ".program";
struct BuiltProgram {
  std::string kernel;
  // "" if it was made from a binary.
  std::string source;
  std::string options;
  // The process's.
  std::string folder;
  std::string device;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuiltProgram, kernel, source, options, folder, device)

struct Wish {
  std::string symbol;
  // Which launches of it, from 0: those that the search needs, and those it can do without. The first launch
  // from each new call site, or with each new pattern of aliased arguments, is taken as a spare too.
  std::vector<std::uint64_t> ordinals;
  std::vector<std::uint64_t> spare_ordinals;
  // How many bytes the folder may hold after a shot of each of those two kinds.
  std::uint64_t room = 0;
  std::uint64_t spare_room = 0;
  // The offset and size of each parameter, and the offset of each pointer, in the argument bytes.
  std::vector<std::pair<std::size_t, std::size_t>> parameters;
  std::vector<std::size_t> pointers;
  // Whether memory may hold pointers too.
  bool deep = false;
  // Unqualified.
  std::vector<std::string> globals;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wish, symbol, ordinals, spare_ordinals, room, spare_room, parameters,
                                   pointers, deep, globals)

struct Block {
  std::uint64_t address = 0;
  std::size_t size = 0;
  // For a global variable.
  std::string symbol;
  // Files beside the Shot, named by their digests.
  std::string before;
  std::string after;
  bool on_host = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, address, size, symbol, before, after, on_host)

inline std::string shot_file(std::size_t wish, std::uint64_t ordinal) {
  return std::to_string(wish) + "-" + std::to_string(ordinal) + ".shot";
}

// One launch.
struct Shot {
  std::size_t wish = 0;
  std::uint64_t ordinal = 0;
  // Why it could not be taken, or "".
  std::string failure;
  // Grid, block and shared memory.
  std::array<std::uint32_t, 7> geometry{};
  std::vector<std::uint8_t> arguments;
  std::vector<Block> blocks;
  // Whether the last shot found most of those bytes otherwise, or did not reach them.
  bool is_new = false;
  // If so, the blocks are as the whole graph left them, and have no `after`.
  bool in_graph = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shot, wish, ordinal, failure, geometry, arguments, blocks, is_new,
                                   in_graph)

}  // namespace kernhone::recording
