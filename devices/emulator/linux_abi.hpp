#pragma once

#include <cstdint>

// What the sandbox needs of kernels newer than the headers that a cluster builds with. The numbers are fixed,
// and the same on every architecture.
namespace kernhone::emulator::linux_abi {

constexpr long clone3 = 435;
constexpr long landlock_create_ruleset = 444;
constexpr long landlock_add_rule = 445;
constexpr long landlock_restrict_self = 446;

constexpr unsigned ask_for_version = 1;
constexpr int rule_for_path = 1;

constexpr std::uint64_t may_execute = 1U << 0;
constexpr std::uint64_t may_make_character_device = 1U << 6;
constexpr std::uint64_t may_make_block_device = 1U << 11;
constexpr std::uint64_t may_make_symbolic_link = 1U << 12;

struct [[gnu::packed]] PathRule {
  std::uint64_t rights;
  std::int32_t folder;
};

}  // namespace kernhone::emulator::linux_abi
