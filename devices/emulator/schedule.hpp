#pragma once

#include <map>
#include <string>
#include <vector>

#include "devices/emulator/flow.hpp"

namespace kernhone::emulator {

// One read or write of memory by an instruction. A copy has two.
struct Access {
  const ir::Instruction* instruction = nullptr;
  const ir::Operand* pointer = nullptr;
  // A typed value: "i64 4".
  std::string size;
  // Complete but for its place.
  Point point;
};

// How a GPU would go through one basic block: what it issues, and which loads wait for which.
struct Schedule {
  Point block;
  std::vector<Access> accesses;
  // A guess at the 32-bit registers that are in use at once.
  unsigned registers = 0;
};

struct CodeTraits {
  bool fast_math = false;
  // With a fence anywhere, volatile accesses are taken to be its flags.
  bool fences = false;
};

// By the block's label.
std::map<int, Schedule> schedule(const ir::Unit& unit, const Flow& flow, const CodeTraits& traits);

inline constexpr std::string_view meet_function = "@__kernhone_meet";

// Whether it calls meet_function for an operation from `first` to `last`.
bool meets(const ir::Instruction& instruction, Operation first, Operation last);

}  // namespace kernhone::emulator
