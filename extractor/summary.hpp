#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "extractor/host_code.hpp"
#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// A key names a definition by its place, so it is the same in every translation unit.
struct FoundKernel {
  // With no id and no launches yet.
  Kernel kernel;
  // Of each of its functions, so the first is the kernel's own.
  std::vector<std::string> keys;
  // For a lambda or a functor, what its id is made from: "step.lambda2", and "ns.Solver.step.lambda2".
  std::string label;
  std::string scoped_label;
  // The device functions that it calls and that its source only declares.
  std::set<std::string> undefined;
};

// The key of a lambda's or a functor's Kernel is that of its generic kernel, this mark, and that of its
// `operator()`.
inline constexpr char functor_key_mark = '\n';

// A Kernel::obstacle.
inline constexpr const char* varying_parameters = "its instantiations differ in their number of parameters";

// In Summary::reached_by, for an `operator()` that host code calls.
inline constexpr const char* host_code_key = "host code";

struct FoundLaunch {
  std::string name;
  // "" if this translation unit has only a declaration.
  std::string kernel_key;
  // "" in a template that was never instantiated.
  std::string signature;
  LaunchSite site;
};

// All that is kept of one translation unit once its AST is gone.
struct Summary {
  std::vector<FoundKernel> kernels;
  std::vector<FoundLaunch> launches;
  // The keys of the kernels that reach each function, whether they are wanted or not.
  std::map<std::string, std::set<std::string>> reached_by;
  LoweredCode host_code;
  // The unqualified names of the device functions that it defines for other translation units too.
  std::set<std::string> defined;
  // How many Clang found.
  std::size_t errors = 0;
  std::vector<std::string> warnings;
  // As Trace::paths.
  std::set<std::string> paths;
};

enum class HostCodeWanted { no, yes };

// `root` is canonical. Throws InputError if the file cannot be parsed at all.
Summary summarise(const fs::path& root, const CompileCommand& command, const std::vector<std::string>& names,
                  HostCodeWanted host_code);

void add_features(Features& all, const Features& more);

}  // namespace kernhone
