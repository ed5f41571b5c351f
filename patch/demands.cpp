#include "patch/demands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "patch/configuration.hpp"
#include "patch/source_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Tokens = std::span<const Token>;
using Words = std::vector<std::string>;

// In place of an architecture: nothing older than the judging device is known to do.
constexpr int as_judged = -1;

struct Feature {
  std::string_view prefix;
  int arch = 0;
  int toolkit = 0;
};

// In each table the first prefix that fits counts.
constexpr Feature intrinsics[] = {
    {"__reduce_", 80, 11000},
    {"__pipeline_", 70, 11000},
    {"__mbarrier_", 80, 11000},
    {"__match_", 70},
    {"__nanosleep", 70, 10000},
    {"__grid_constant__", 70, 11070},
    {"__dp2a", 61},
    {"__dp4a", 61},
    {"__half", 70},
    {"half2", 70},
    {"__nv_bfloat", 80, 11000},
    {"nv_bfloat", 80, 11000},
    {"__nv_fp8", 89, 11080},
    {"__nv_atomic", as_judged, 12080},
    {"__nv_associate", 80, 11050},
    {"__viadd", 0, 12000},
    {"__vib", 0, 12000},
    {"__vim", 0, 12000},
    {"__cvta_", 0, 10010},
    {"__builtin_assume", 0, 11020},
    {"__maxnreg__", 0, 12040},
    {"__cluster", 90, 11080},
    {"this_cluster", 90, 11080},
    {"cluster_group", 90, 11080},
    {"cudaGridDependencySynchronize", 90, 11080},
    {"cudaTriggerProgrammaticLaunchCompletion", 90, 11080},
    {"labeled_partition", 70, 11000},
    {"binary_partition", 70, 11000},
    {"nvcuda", as_judged},
};

constexpr Feature instructions[] = {
    {"cp.async.ca", 80, 11000},
    {"cp.async.cg", 80, 11000},
    {"cp.async.commit_group", 80, 11000},
    {"cp.async.wait_", 80, 11000},
    {"redux.sync", 80, 11000},
    {"ldmatrix.sync.aligned.m8n8", 75, 11000},
    {"", as_judged},
};

// Every toolkit and GPU has the instructions that are made of these.
constexpr std::string_view plain_parts[] = {
    "ld",    "st",   "mov",    "cvta",   "prefetch", "fma", "mad",  "mul",  "add", "sub",
    "rsqrt", "prmt", "lop3",   "bfe",    "bfi",      "bar", "shfl", "sync", "up",  "down",
    "bfly",  "idx",  "global", "shared", "to",       "nc",  "ca",   "cg",   "cs",  "lu",
    "wb",    "wt",   "L1",     "L2",     "approx",   "ftz", "rn",   "lo",   "hi",  "wide",
    "v2",    "v4",   "f32",    "f64",    "b32",      "b64", "u32",  "u64",  "s32", "s64"};

constexpr Feature headers[] = {
    {"cuda/ptx", as_judged, 12040},
    {"cuda/std/", 0, 11000},
    {"cuda/", 70, 11010},
    {"cuda_awbarrier", 70, 11000},
    {"cuda_pipeline", 0, 11000},
    {"cuda_bf16", 0, 11000},
    {"cuda_fp8", 0, 11080},
    {"cooperative_groups/", 0, 11000},
    {"cub/", 0, 11000},
    {"nv/", as_judged, 11030},
    {"mma.h"},
    {"cooperative_groups.h"},
    {"thrust/"},
    {"math_constants.h"},
    {"device_"},
    {"vector_"},
    {"cuda"},
    {"cuComplex"},
    {"curand"},
};

// HIP has these too, with the same meaning. It has others, but its warps can be of 64 threads.
constexpr std::string_view shared_with_hip[] = {
    "__global__", "__device__",        "__host__", "__shared__",    "__restrict__", "__forceinline__",
    "__align__",  "__launch_bounds__", "__ldg",    "__syncthreads", "__noinline__", "__threadfence"};

// HIP's own, whose meaning depends on the width of a warp.
constexpr std::string_view hip_warp_words[] = {
    "__shfl", "__ballot", "__any", "__all", "__activemask", "__match_", "__reduce_", "__lane_id", "warpSize"};

bool depends_on_warp(std::string_view name) {
  return std::ranges::any_of(hip_warp_words, [&](std::string_view start) { return name.starts_with(start); });
}

// The first toolkit that compiles for it, in full.
int toolkit_for(int arch) {
  return arch >= 100 ? 12080 : arch >= 90 ? 12000 : arch == 89 ? 11080 : arch >= 80 ? 11010 : 0;
}

// From just after `asm` to the colon before its operands.
std::string assembly_text(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.text == ":" || token.text == ";") {
      break;
    }
    text += token.kind == Token::Kind::literal ? token.text.substr(1, token.text.size() - 2) : "";
  }
  return text;
}

bool is_plain(std::string_view statement) {
  const std::string_view opcode = statement.substr(0, statement.find(' '));
  const bool is_wide = contains(opcode, "v4") && opcode.ends_with("64");
  const bool has_new_register = contains(statement, "cluster") || contains(statement, "smem");
  return !opcode.empty() && !is_wide && !has_new_register &&
         std::ranges::all_of(split(opcode, '.'), [](const std::string& part) {
           return std::ranges::count(plain_parts, part) > 0;
         });
}

bool is_assembly(const Token& token) {
  return token.text == "asm" || token.text == "__asm" || token.text == "__asm__";
}

class Finder {
 public:
  Finder(const Kernel& kernel, const Variant& variant, const DeviceInfo& device, bool other_vendor)
      : kernel_(kernel),
        variant_(variant),
        device_(device),
        other_vendor_(other_vendor || is_hip()),
        unconditional_(without_common_blocks(kernel.source, kernel.source)),
        known_(names_used_in(unconditional_)) {}

  Demands find() {
    for (const std::string& header : variant_.includes) {
      const std::string name = header.substr(1, header.size() - 2);
      if (!contains(kernel_.source, "#include " + header)) {
        demand(headers, name);
      }
    }
    read_code(without_common_blocks(variant_.code, kernel_.source));
    // The variant may call the project's helpers and macros with a block of its own.
    if (is_hip() && std::ranges::any_of(names_used_in(kernel_.source), depends_on_warp)) {
      demand_warp_width();
    }
    // A launcher in CUDA asks that runtime, and takes its scratch from cudaMallocAsync.
    if (!is_hip()) {
      demands_.nvidia |= other_vendor_ && !variant_.plan.empty();
      demands_.toolkit = std::max(demands_.toolkit, variant_.scratch.empty() ? 0 : 11020);
    }
    return demands_;
  }

 private:
  bool is_hip() const { return kernel_.flags.language == Language::hip; }
  bool on_amd() const { return !device_.amd_target.empty(); }

  // No macro gives the width in every version of ROCm, so a splice is kept to the target.
  void demand_warp_width() {
    if (!variant_.plan.empty()) {
      demands_.warp = device_.warp;
    } else {
      demand({});
    }
  }

  void read_name(const std::string& name) {
    if (is_hip() && depends_on_warp(name)) {
      demand_warp_width();
    } else if (known_.contains(name)) {
      return;
    } else if (name.starts_with("__builtin_amdgcn")) {
      demand({});
    } else {
      demand(intrinsics, name);
      (on_amd() ? demands_.amd : demands_.nvidia) |=
          other_vendor_ && name.starts_with("__") && std::ranges::count(shared_with_hip, name) == 0;
    }
  }

  void demand(const Feature& feature) {
    if (on_amd()) {
      demands_.amd_target = device_.amd_target;
      return;
    }
    const int arch = feature.arch == as_judged ? device_.arch : feature.arch;
    demands_.nvidia |= other_vendor_;
    demands_.least_arch = std::max(demands_.least_arch, arch);
    demands_.toolkit =
        std::max({demands_.toolkit, feature.toolkit, feature.arch == as_judged ? toolkit_for(arch) : 0});
  }

  void demand(std::span<const Feature> table, std::string_view name) {
    const auto found =
        std::ranges::find_if(table, [&](const Feature& each) { return name.starts_with(each.prefix); });
    if (found != table.end()) {
      demand(*found);
    }
  }

  void read_assembly(const std::string& text) {
    if (text.empty()) {
      demand({.arch = as_judged});
    } else if (contains(unconditional_, '"' + text + '"')) {
      return;
    }
    for (const std::string& statement : split(replace_all(replace_all(text, "\\n", " "), "\\t", " "), ';')) {
      if (is_plain(trim(statement))) {
        demand({});
      } else if (!trim(statement).empty()) {
        demand(instructions, trim(statement));
      }
    }
  }

  // Its overloads came at different times. `tokens` start with its name.
  void read_atomic_add(Tokens tokens) {
    for (const Token& token : tokens) {
      if (token.text == ";") {
        break;
      }
      if (token.text.ends_with("float2") || token.text.ends_with("float4")) {
        demand({.arch = 90, .toolkit = 12010});
      }
    }
    const bool has_doubles = std::ranges::any_of(kernel_.instances, [](const Instance& instance) {
      return std::ranges::count(instance.types, "double", &Type::spelling) > 0;
    });
    if (has_doubles && !is_hip() && !known_.contains("atomicAdd")) {
      demands_.least_arch = std::max(demands_.least_arch, 60);
    }
  }

  void read_code(std::string_view code) {
    const std::vector<Token> tokens = tokenize(code);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string text(tokens[i].text);
      if (tokens[i].kind == Token::Kind::directive) {
        read_code(replace_all(text, "#", " "));
      } else if (is_assembly(tokens[i])) {
        read_assembly(assembly_text(Tokens(tokens).subspan(i + 1)));
      } else if (text == "atomicAdd") {
        read_atomic_add(Tokens(tokens).subspan(i));
      } else if (tokens[i].kind == Token::Kind::identifier) {
        read_name(text);
      }
    }
  }

  const Kernel& kernel_;
  const Variant& variant_;
  const DeviceInfo& device_;
  bool other_vendor_;
  // What the original uses outside any #if, every build of the project can already compile.
  std::string unconditional_;
  std::set<std::string> known_;
  Demands demands_;
};

std::string all_of(Words conditions) {
  std::erase(conditions, "");
  return join(conditions, " && ");
}

}  // namespace

std::string Demands::build_condition() const {
  return all_of({nvidia || toolkit > 0 ? "defined(CUDART_VERSION)" : "",
                 amd ? "defined(__HIP_PLATFORM_AMD__)" : "",
                 toolkit > 0 ? fmt::format("CUDART_VERSION >= {}", toolkit) : "",
                 all_of({macros.begin(), macros.end()})});
}

std::string Demands::arch_condition() const {
  return all_of({amd_target.empty() ? "" : "defined(__" + amd_target + "__)",
                 least_arch > 0 || arch_limit > 0 ? "defined(__CUDA_ARCH__)" : "",
                 least_arch > 0 ? fmt::format("__CUDA_ARCH__ >= {}", 10 * least_arch) : "",
                 arch_limit > 0 ? fmt::format("__CUDA_ARCH__ < {}", 10 * arch_limit) : ""});
}

std::string Demands::condition() const { return all_of({build_condition(), arch_condition()}); }

bool Demands::admits(int arch) const { return arch >= least_arch && (arch_limit == 0 || arch < arch_limit); }

std::vector<std::string> Demands::in_words() const {
  Words words = {!amd_target.empty() ? "--offload-arch=" + amd_target
                 : amd               ? "HIP for AMD"
                                     : "",
                 least_arch > 0 ? fmt::format("-arch=sm_{} or later", least_arch) : "",
                 arch_limit > 0 ? fmt::format("an -arch before sm_{}", arch_limit) : "",
                 toolkit > 0 ? fmt::format("CUDA {}.{} or later", toolkit / 1000, toolkit % 1000 / 10)
                 : nvidia    ? "CUDA"
                             : ""};
  std::erase(words, "");
  words.insert(words.end(), macros.begin(), macros.end());
  return words;
}

Demands demands_of(const Kernel& kernel, const Variant& variant, const DeviceInfo& device,
                   const Habits& habits) {
  Demands demands = kernel.flags.language == Language::opencl
                        ? Demands()
                        : Finder(kernel, variant, device, habits.builds_with_hip).find();
  keep_to_configuration(demands, kernel, variant, device.arch, habits);
  // The vendor's macros that the code tests had this vendor's values.
  if (!device.amd_target.empty()) {
    demands.amd |= std::exchange(demands.nvidia, false);
    if (std::exchange(demands.least_arch, 0) + std::exchange(demands.arch_limit, 0) > 0) {
      demands.amd_target = device.amd_target;
    }
    demands.device_arch = demands.amd_target.empty() ? 0 : device.arch;
  }
  return demands;
}

Demands demands_of(const Winner& winner, const Habits& habits) {
  const Variant variant = parse_variant(winner.proposal.text);
  const DeviceInfo& device = winner.device;
  Demands demands = demands_of(winner.kernel, variant, device, habits);
  if (!winner.exclusive || winner.kernel.flags.language == Language::opencl) {
    return demands;
  }
  if (!variant.plan.empty()) {
    demands.device_arch = device.arch;
  } else if (device.amd_target.empty()) {
    demands.least_arch = device.arch;
    demands.arch_limit = device.arch + 1;
  } else {
    demands.amd_target = device.amd_target;
  }
  return demands;
}

}  // namespace kernhone
