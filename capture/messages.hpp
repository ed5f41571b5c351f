#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <vector>

// What kernhone and the recorder inside an application leave for each other, in one folder.
namespace kernhone::recording {

inline constexpr const char* folder_variable = "KERNHONE_RECORDING";
inline constexpr const char* cupti_variable = "KERNHONE_CUPTI";

// With this file the recorder captures. Without, it writes a line "ORDER START END SYMBOL" for each launch
// to a file PID.profile.
inline constexpr const char* wishes_file = "wishes.json";
// Why the recorder could not work.
inline constexpr const char* trouble_file = "trouble.txt";

struct Wish {
  std::string symbol;
  // Which launches of it, from 0. The first launch with each new pattern of aliased arguments is taken too.
  std::vector<std::uint64_t> ordinals;
  // The offset and size of each parameter, and the offset of each pointer, in the argument bytes.
  std::vector<std::pair<std::size_t, std::size_t>> parameters;
  std::vector<std::size_t> pointers;
  // Whether memory may hold pointers too.
  bool deep = false;
  // Unqualified.
  std::vector<std::string> globals;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wish, symbol, ordinals, parameters, pointers, deep, globals)

struct Block {
  std::uint64_t address = 0;
  std::size_t size = 0;
  // For a global variable.
  std::string symbol;
  // Files beside the Shot, named by their digests.
  std::string before;
  std::string after;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, address, size, symbol, before, after)

// One launch, in a file WISH-ORDINAL.shot.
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
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shot, wish, ordinal, failure, geometry, arguments, blocks, is_new)

}  // namespace kernhone::recording
