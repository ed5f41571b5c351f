#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "devices/emulator/image.hpp"

// As much of LLVM's text form as it takes to instrument what Clang makes of CUDA. Working on the text
// lets any recent clang++ serve, where a compiler plug-in would fit exactly one release.
// Address spaces and metadata are gone from all text here, and each value or label %N has become %vN.
namespace kernhone::emulator::ir {

struct Operand {
  std::string type;
  // "%v7", "@table", "4", or a constant expression.
  std::string value;
  // The N of %vN, or -1.
  int id = -1;
  std::string text;

  bool is_number() const { return value.find_first_not_of("-0123456789") == std::string::npos; }
};

struct Instruction {
  int id = -1;
  std::string opcode;
  // The words between the opcode and the first type, each with a space on both sides: " volatile ".
  std::string flags;
  // For a call, its arguments. For a phi, its incoming values, which come from `labels`.
  std::vector<Operand> operands;
  std::vector<int> labels;
  std::string callee;
  // Without the result's name.
  std::string text;
  // "variant.cu:7".
  std::string place;
  bool merged = false;
  // A load that the source promises no store will change.
  bool invariant = false;

  bool has(std::string_view flag) const {
    return flags.find(" " + std::string(flag) + " ") != std::string::npos;
  }
};

struct Block {
  int label = 0;
  std::vector<Instruction> instructions;
};

struct Function {
  // With its "@".
  std::string name;
  // The calling convention and the type of the result.
  std::string result;
  std::vector<Operand> parameters;
  std::vector<Block> blocks;
  // For each parameter, whether it points to shared memory.
  std::vector<bool> is_shared;
  std::uint32_t max_threads = max_block_threads;
};

struct Global {
  std::string name;
  Space space = Space::global;
  std::string type;
  // "" if it is only declared.
  std::string value;
};

struct Unit {
  std::vector<std::string> types;
  std::map<std::string, Global> globals;
  std::map<std::string, Function> functions;
  // By name, the whole line.
  std::map<std::string, std::string> declarations;
};

Unit parse(std::string_view text);

// Each "@name" in the text.
std::vector<std::string> symbols_in(std::string_view text);

// The number after "align" in the text, or 1.
unsigned alignment_in(std::string_view text);

// An i64 constant: the bytes that a load of the type reads.
std::string size_of(const std::string& type);

}  // namespace kernhone::emulator::ir
