#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernel/device_info.hpp"
#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"
#include "patch/habits.hpp"
#include "patch/message.hpp"

namespace kernhone {

// What a build must be like for a variant's code to compile, and to be the code that was checked. Any other
// build of the patched project gets the original.
struct Demands {
  // The architectures, as in DeviceInfo::arch: from the first, and below the second. 0 is no bound.
  int least_arch = 0;
  int arch_limit = 0;
  // As in CUDART_VERSION. 0 is any toolkit.
  int toolkit = 0;
  bool nvidia = false;
  bool amd = false;
  // The one AMD target that it is compiled for, or "".
  std::string amd_target;
  // What a launcher asks of the device itself: its DeviceInfo::arch and its warp width. 0 is any.
  int device_arch = 0;
  int warp = 0;
  // Conditions on the project's macros.
  std::set<std::string> macros;
  // The type for which each of these macros and template parameters must stand. No #if can test that, but a
  // launcher can.
  std::map<std::string, std::string> types;
  // The macros that -D can set, that the new code no longer names, and whose value no #if can test.
  std::set<std::string> assumed;
  // The macros that the new code still tests, and that no condition pins.
  std::set<std::string> unpinned;

  // Each for an #if, or "". The first holds or fails for host and device code alike, the second holds only in
  // device code, and the third is both.
  std::string build_condition() const;
  std::string arch_condition() const;
  std::string condition() const;
  // The same for a person: "sm_80 or later", "CUDA 11.2 or later".
  std::vector<std::string> in_words() const;
  bool admits(int arch) const;
};

// `device` is the one that judged the variant.
Demands demands_of(const Kernel& kernel, const Variant& variant, const DeviceInfo& device,
                   const Habits& habits = {});
Demands demands_of(const Winner& winner, const Habits& habits = {});

}  // namespace kernhone
