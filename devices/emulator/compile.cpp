#include "devices/emulator/compile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "devices/emulator/image.hpp"
#include "devices/emulator/translate.hpp"
#include "kernel/tokens.hpp"
#include "kernel/toolkit.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
EmbeddedFiles emulator_headers();
}

namespace kernhone::emulator {
namespace {

using Words = std::vector<std::string>;

constexpr int tested_clang = 22;
constexpr int oldest_clang = 19;
constexpr int newest_clang = 30;
constexpr double compile_time_limit = 120;

// The toolkit's headers whose content is in the prelude.
constexpr std::string_view empty_headers[] = {
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "cuda_profiler_api.h",
    "vector_types.h",
    "vector_functions.h",
    "device_launch_parameters.h",
    "device_functions.h",
    "math_functions.h",
    "device_atomic_functions.h",
    "builtin_types.h",
    "driver_types.h",
    "cooperative_groups/reduce.h",
    "cooperative_groups/scan.h",
};

// How the toolkit's other headers and functions start.
constexpr std::string_view gpu_headers[] = {"cu",      "nv",      "mma", "thrust/", "cooperative_groups/",
                                            "texture", "surface", "sm_"};
constexpr std::string_view gpu_names[] = {"__",     "tex1D",   "tex2D", "tex3D",      "texCubemap",
                                          "surf",   "nvcuda",  "wmma",  "clock",      "cuda",
                                          "erfinv", "erfcinv", "erfcx", "normcdfinv", "cyl_bessel"};

int version_of(const fs::path& compiler) {
  return static_cast<int>(
      std::strtol(run({.words = {compiler, "-dumpversion"}}).output.c_str(), nullptr, 10));
}

std::optional<fs::path> search_compiler() {
  Words names = {fmt::format("clang++-{}", tested_clang), "clang++"};
  for (int version = newest_clang; version >= oldest_clang; --version) {
    names.push_back(fmt::format("clang++-{}", version));
  }
  for (const std::string& name : names) {
    // A conda environment need not be on PATH.
    for (const std::string& candidate : {name, (kernhone_program().parent_path() / name).string()}) {
      const std::optional<fs::path> found = find_program(candidate);
      if (found && (name != "clang++" || version_of(*found) >= oldest_clang)) {
        return fs::absolute(*found);
      }
    }
  }
  return std::nullopt;
}

const std::optional<fs::path>& compiler_path() {
  static const std::optional<fs::path> path = search_compiler();
  return path;
}

void write_headers(const fs::path& folder) {
  for (const EmbeddedFile& file : emulator_headers()) {
    write_file(folder / fs::path(file.path).filename(), file.text);
  }
  for (const std::string_view name : empty_headers) {
    write_file(folder / name, "");
  }
}

Words options_for_opencl(const Flags& flags) {
  Words words = {
      "-x", "cl", "--target=nvptx64-nvidia-nvcl", "-march=sm_80", "-nogpulib", "-include", "opencl.cl",
      // The built-in functions need 1.2.
      "-cl-std=" + (flags.standard.empty() || flags.standard.starts_with("CL1.") ? "CL1.2" : flags.standard),
      fmt::format("-DKERNHONE_BARRIER={}", static_cast<int>(Operation::barrier)),
      fmt::format("-DKERNHONE_FENCE={}", static_cast<int>(Operation::fence))};
  // The others only permit what changes a result a little.
  std::ranges::copy_if(flags.options, std::back_inserter(words),
                       [](const std::string& option) { return option == "-cl-single-precision-constant"; });
  return words;
}

Words cuda_options(const Flags& flags, const DeviceInfo& device) {
  const bool is_amd = !device.amd_target.empty();
  Words words = {"-x",
                 "cuda",
                 "--cuda-device-only",
                 "-nocudainc",
                 "-nocudalib",
                 "--cuda-path=none",
                 fmt::format("--cuda-gpu-arch=sm_{}", is_amd ? 80 : device.arch),
                 "--cuda-feature=+ptx78",
                 "-std=" + (flags.standard.empty() || flags.standard < "c++17" ? "c++17" : flags.standard),
                 "-include",
                 "prelude.cuh"};
  if (is_amd) {
    words.insert(words.end(), {"-D__HIP_PLATFORM_AMD__", "-D__" + device.amd_target + "__",
                               fmt::format("-D__AMDGCN_WAVEFRONT_SIZE={}", device.warp)});
  }
  if (flags.language == Language::hip) {
    words.insert(words.end(), {"-isystem", hip_mapping_folder()});
  }
  return words;
}

// Clang compiles for the GPU, so that CUDA's rules, layouts and unrolling hold, and stops before PTX.
Words gpu_command(const Program& program, const DeviceInfo& device, const fs::path& headers) {
  const Flags& flags = program.flags;
  const bool fuses = std::ranges::count(flags.options, "--fmad=false") == 0;
  Words words = {"-O3", "-S", "-emit-llvm", "-gline-tables-only", "-fdiscard-value-names", "-w",
                 "-Wno-c++11-narrowing", "-Wno-register", "-ferror-limit=8", "-fno-color-diagnostics",
                 "-fno-crash-diagnostics", fuses ? "-ffp-contract=fast-honor-pragmas" : "-ffp-contract=off",
                 // As with nvcc: types may be punned, loops may never end, conversions to integers saturate.
                 "-fno-strict-aliasing", "-fno-finite-loops", "-fno-strict-float-cast-overflow",
                 "-fno-vectorize", "-fno-slp-vectorize",
                 // A load must be neither made ahead of its condition nor moved behind one.
                 "-mllvm", "-force-attribute=sanitize_thread", "-mllvm", "-instcombine-code-sinking=false",
                 "-isystem", headers, "-", "-o", "-"};
  const Words own =
      flags.language == Language::opencl ? options_for_opencl(flags) : cuda_options(flags, device);
  words.insert(words.begin(), own.begin(), own.end());
  words.insert(words.begin(), *compiler_path());
  for (const std::string& folder : flags.include_folders) {
    words.insert(words.end(), {"-idirafter", folder});
  }
  return words;
}

// Only code is generated: optimising again would move the accesses away from their hooks.
Words host_command(const fs::path& output) {
  Words words = {*compiler_path(),
                 "-x",
                 "ir",
                 "-",
                 "-O1",
                 "-Xclang",
                 "-disable-llvm-passes",
                 "-w",
                 "-fPIC",
                 "-fno-crash-diagnostics",
                 "-shared",
                 "-nostdlib",
                 "-lgcc",
                 "-s",
                 "-o",
                 output};
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2")) {
    words.insert(words.end(), {"-mfma", "-mf16c"});
  }
#endif
  return words;
}

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// The first of the toolkit's headers that the source includes and the emulator has no stand-in for, or "".
std::string foreign_header(const std::string& source, const fs::path& headers) {
  for (const Token& token : tokenize(source)) {
    const std::size_t open = token.text.find_first_of("<\"");
    if (token.kind == Token::Kind::directive && contains(token.text, "include") &&
        open != std::string_view::npos) {
      const std::string_view name =
          token.text.substr(open + 1, token.text.find_first_of(">\"", open + 1) - open - 1);
      if (starts_with_any(name, gpu_headers) && !fs::exists(headers / name)) {
        return std::string(name);
      }
    }
  }
  return "";
}

// The first error decides whether the code is wrong or only beyond the emulator.
Binary failure(const Finished& compiler, const std::string& header) {
  const Words lines = lines_of(compiler.errors);
  const auto error = std::ranges::find_if(lines, [](const std::string& line) {
    return contains(line, ": error: ") || contains(line, ": fatal error: ");
  });
  if (compiler.status != 1 || error == lines.end()) {
    return {.log = fmt::format("{} {}\n{}", compiler_path()->string(), compiler.ending(),
                               first_lines(compiler.errors, 10))};
  }
  const Words place = split(replace_all(lines[0], "In file included from ", ""), ':');
  const Words quoted = split(*error, '\'');
  std::string lacking;
  // The toolkit's own copy of the header may be on the system's path, and then the error is inside it.
  if (contains(*error, "file not found") || error->starts_with('/')) {
    lacking = header;
  } else if (contains(*error, "undeclared identifier '") && !contains(*error, "did you mean") &&
             starts_with_any(quoted[1], gpu_names)) {
    lacking = quoted[1];
  }
  // The prelude's overloads hide those that it lacks.
  if (contains(*error, "no matching function for call to '") && contains(compiler.errors, "opencl.cl:")) {
    lacking = quoted[1];
  }
  if (lacking.empty() || place.size() < 2) {
    return {.log = compiler.errors};
  }
  return {.unsupported = true, .log = needs_gpu(place[0] + ":" + place[1], fmt::format("`{}`", lacking))};
}

}  // namespace

std::optional<std::string> compiler_obstacle() {
  if (compiler_path()) {
    return std::nullopt;
  }
  return fmt::format(
      "the emulator needs clang++ {} or later, and there is none on PATH\n"
      "  install Debian's clang-{}, or conda-forge's clangxx",
      oldest_clang, tested_clang);
}

Binary compile(const Program& program, const DeviceInfo& device, Compiler /*compiler*/) {
  if (const std::optional<std::string> obstacle = compiler_obstacle()) {
    throw Error(*obstacle);
  }
  const TempFolder folder;
  const fs::path headers = folder.path() / "include";
  write_headers(headers);
  const Finished front = run({.words = gpu_command(program, device, headers),
                              .folder = folder.path(),
                              .input = program.source + roots_of(program),
                              .time_limit = compile_time_limit});
  if (!front.ok()) {
    return failure(front, foreign_header(program.source, headers));
  }
  Binary binary = translate(front.output, program, device.warp);
  if (!binary.ok) {
    return binary;
  }
  const fs::path library = folder.path() / "kernel.so";
  const Finished back =
      run({.words = host_command(library), .input = binary.image, .time_limit = compile_time_limit});
  if (!back.ok()) {
    return {.unsupported = true,
            .log = needs_gpu("kernel.cu", "code that clang++ cannot build for this CPU") + "\n" +
                   first_lines(back.errors, 10)};
  }
  binary.image = read_file(library);
  return binary;
}

}  // namespace kernhone::emulator
