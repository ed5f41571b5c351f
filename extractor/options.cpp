#include "extractor/options.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>

#include "support/shell.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

enum class Meaning {
  define,
  undefine,
  include,
  system_include,
  forced_include,
  standard,
  language,
  arch,
  host,
  host_compiler,
  assembler,
  relocatable,
  kept,
  ignored
};

struct ValueOption {
  std::string_view brief;
  std::string_view full;
  Meaning meaning = Meaning::ignored;
};

// An option whose value is ignored is listed so that the value is not taken for a source or an option.
constexpr ValueOption value_options[] = {
    {"-D", "--define-macro", Meaning::define},
    {"-U", "--undefine-macro", Meaning::undefine},
    {"-I", "--include-path", Meaning::include},
    {"-iquote", "-idirafter", Meaning::include},
    {"-isystem", "--system-include", Meaning::system_include},
    {"-include", "--pre-include", Meaning::forced_include},
    {"-std", "--std", Meaning::standard},
    {"-x", "--x", Meaning::language},
    {"-arch", "--gpu-architecture", Meaning::arch},
    {"-code", "--gpu-code", Meaning::arch},
    {"-gencode", "--generate-code", Meaning::arch},
    {"--offload-arch", "--cuda-gpu-arch", Meaning::arch},
    {"--amdgpu-target", "--amdgpu-target", Meaning::arch},
    {"-cl-std", "-cl-std", Meaning::standard},
    {"-Xcompiler", "--compiler-options", Meaning::host},
    {"-Xptxas", "--ptxas-options", Meaning::assembler},
    {"-Xcuda-ptxas", "-Xcuda-ptxas", Meaning::assembler},
    {"-rdc", "--relocatable-device-code", Meaning::relocatable},
    {"-fmad", "--fmad", Meaning::kept},
    {"-ftz", "--ftz", Meaning::kept},
    {"-prec-div", "--prec-div", Meaning::kept},
    {"-prec-sqrt", "--prec-sqrt", Meaning::kept},
    {"-maxrregcount", "--maxrregcount", Meaning::kept},
    {"-dopt", "--dopt", Meaning::kept},
    {"-ccbin", "--compiler-bindir", Meaning::host_compiler},
    {"-o", "--output-file"},
    {"-odir", "--output-directory"},
    {"-MF", "--dependency-output"},
    {"-MT", "--dependency-target-name"},
    {"-MQ", "-Xclang"},
    {"-Xlinker", "--linker-options"},
    {"-Xnvlink", "--nvlink-options"},
    {"-Xcudafe", "-Xfatbin"},
};

struct Switch {
  std::string_view spelling;
  std::string_view kept_as;
};

constexpr Switch switches[] = {
    {"-use_fast_math", "--use_fast_math"},
    {"-expt-relaxed-constexpr", "--expt-relaxed-constexpr"},
    {"-extended-lambda", "--extended-lambda"},
    {"-expt-extended-lambda", "--extended-lambda"},
    {"-extra-device-vectorization", "--extra-device-vectorization"},
    {"-restrict", "--restrict"},
    {"-allow-unsupported-compiler", "--allow-unsupported-compiler"},
    {"-G", "--device-debug"},
    {"-device-debug", "--device-debug"},
};

// nvcc hands these to the host compiler, where they do not touch device code.
constexpr Switch clang_switches[] = {
    {"-ffast-math", "--use_fast_math"},
    {"-Ofast", "--use_fast_math"},
    {"-ffp-contract=off", "--fmad=false"},
    {"-fgpu-flush-denormals-to-zero", "--ftz=true"},
    {"-fcuda-flush-denormals-to-zero", "--ftz=true"},
    {"-munsafe-fp-atomics", "-munsafe-fp-atomics"},
    {"-mwavefrontsize64", "-mwavefrontsize64"},
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// nvcc's lists: a comma separates, unless it is escaped or between double quotes.
std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    quoted ^= list[i] == '"';
    if (list.substr(i).starts_with("\\,")) {
      parts.back() += list[++i];
    } else if (list[i] == ',' && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += list[i];
    }
  }
  std::erase(parts, "");
  return parts;
}

int newest_arch(std::string_view text) {
  int newest = 0;
  for (std::size_t at = text.find('_'); at != std::string_view::npos; at = text.find('_', at + 1)) {
    newest = std::max(
        newest, static_cast<int>(std::strtol(std::string(text.substr(at + 1, 3)).c_str(), nullptr, 10)));
  }
  return newest;
}

class OptionReader {
 public:
  OptionReader(fs::path folder, const std::string& compiler) : folder_(std::move(folder)) {
    const std::string name = fs::path(compiler).filename().string();
    options_.by_clang = contains(name, "clang") || name == "hipcc";
    options_.flags.language = name == "hipcc"           ? Language::hip
                              : name == opencl_compiler ? Language::opencl
                                                        : Language::cuda;
    options_.flags.compiler = contains(compiler, "/") ? absolute(compiler) : compiler;
    all_cuda_ = name == "nvcc_wrapper" || name == "hipcc";
    is_nvcc_ = name == "nvcc";
  }

  CompileOptions read(const std::vector<std::string>& words) {
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i].starts_with('-')) {
        read_option(words, i, false);
      } else if (const std::string ending = fs::path(words[i]).extension().string();
                 is_one_of(ending, {".cu", ".cuh", ".hip", ".cpp", ".cc", ".cxx", ".c", ".C", ".c++"})) {
        // Clang's -x holds for what follows it, and nvcc's for the whole line.
        const std::string language = language_.empty() ? ending.substr(1) : language_;
        options_.sources.push_back({i, is_one_of(language, {"cu", "cuda", "hip"})});
        options_.flags.language = language == "hip" ? Language::hip : options_.flags.language;
      }
    }
    // A wrapper such as mpicxx that is given a GPU's architecture compiles C++ files as CUDA.
    const bool wrapped = !is_nvcc_ && !options_.by_clang && !options_.flags.compiler.empty() &&
                         (options_.arch > 0 || !options_.amd_target.empty());
    for (auto& source : options_.sources) {
      source.is_cuda |= all_cuda_ || wrapped || (!options_.by_clang && language_ == "cu");
    }
    return options_;
  }

 private:
  std::string absolute(std::string_view path) const {
    return (folder_ / replace_all(path, "\"", "")).lexically_normal().string();
  }

  void keep(std::string_view option) {
    std::erase_if(options_.flags.options, [&](const std::string& earlier) {
      return earlier == option || (!option.starts_with("--ptxas") && contains(option, "=") &&
                                   earlier.starts_with(option.substr(0, option.find('=') + 1)));
    });
    options_.flags.options.emplace_back(option);
  }

  static std::optional<std::string> value_of(std::string_view name, const std::vector<std::string>& words,
                                             std::size_t& i) {
    const std::string& word = words[i];
    if (word == name) {
      return i + 1 < words.size() ? words[++i] : "";
    }
    if (!word.starts_with(name)) {
      return std::nullopt;
    }
    if (word[name.size()] == '=') {
      return word.substr(name.size() + 1);
    }
    const bool joins = is_one_of(name, {"-D", "-U", "-I", "-x", "-isystem", "-iquote"});
    return joins ? std::optional(word.substr(name.size())) : std::nullopt;
  }

  void read_option(const std::vector<std::string>& words, std::size_t& i, bool for_host) {
    for (const ValueOption& option : value_options) {
      for (const std::string_view name : {option.brief, option.full}) {
        if (const auto value = value_of(name, words, i)) {
          const bool is_list = !options_.by_clang && !for_host;
          for (const std::string& part : is_list ? split_list(*value) : std::vector{*value}) {
            apply(option, part);
          }
          return;
        }
      }
    }
    if (words[i] == "-fopenmp") {
      options_.macros.emplace_back("-D_OPENMP=201511");
    }
    if (!for_host) {
      read_switch(std::string_view(words[i]).substr(words[i].starts_with("--") ? 1 : 0));
    }
  }

  void read_switch(std::string_view word) {
    for (const Switch& known : options_.by_clang ? std::span<const Switch>(clang_switches) : switches) {
      if (word == known.spelling) {
        keep(known.kept_as);
      }
    }
    if (options_.flags.language == Language::opencl && word.starts_with("-cl-")) {
      keep(word);
    }
    options_.relocatable |= is_one_of(word, {"-dc", "-device-c", "-fgpu-rdc", "-fcuda-rdc"});
    options_.compiles &= !is_one_of(word, {"-E", "-preprocess", "-M", "-MM", "-generate-dependencies",
                                           "-dryrun", "-###", "-version", "-cc1"});
  }

  void apply(const ValueOption& option, const std::string& value) {
    switch (option.meaning) {
      case Meaning::define:
      case Meaning::undefine:
        options_.macros.push_back(std::string(option.brief) + value);
        break;
      case Meaning::include:
        options_.include_folders.push_back(absolute(value));
        break;
      case Meaning::system_include:
        options_.system_folders.push_back(absolute(value));
        break;
      case Meaning::forced_include:
        options_.forced_includes.push_back(fs::exists(absolute(value)) ? absolute(value) : value);
        break;
      case Meaning::standard:
        options_.flags.standard = replace_all(value, "gnu++", "c++");
        break;
      case Meaning::language:
        language_ = value == "none" ? "" : value;
        break;
      case Meaning::arch:
        options_.arch = std::max(options_.arch, newest_arch(value));
        if (value.starts_with("gfx")) {
          options_.amd_target = value.substr(0, value.find_first_of(":,"));
          options_.flags.language = Language::hip;
        }
        break;
      case Meaning::host:
        read_host_options(value);
        break;
      case Meaning::host_compiler:
        // nvcc preprocesses with it, and may refuse the machine's default one.
        options_.host_compiler = contains(value, "/") ? absolute(value) : value;
        keep("--compiler-bindir=" + options_.host_compiler);
        break;
      case Meaning::assembler:
        read_assembler_options(value);
        break;
      case Meaning::relocatable:
        options_.relocatable = value == "true";
        break;
      case Meaning::kept:
        keep(std::string(option.full) + "=" + value);
        break;
      case Meaning::ignored:
        break;
    }
  }

  // nvcc preprocesses device code with the host compiler, so macros and folders given to that count.
  void read_host_options(const std::string& value) {
    const std::vector<std::string> words = split_words(value);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (!is_one_of(words[i], {"-D", "-U", "-I"}) || i + 1 < words.size()) {
        read_option(words, i, true);
      }
    }
  }

  void read_assembler_options(const std::string& value) {
    for (const std::string& word : split_words(replace_all(value, "\"", ""))) {
      if (!is_one_of(word, {"-v", "--verbose"}) && !contains(word, "-warn")) {
        keep("--ptxas-options=" + word);
      }
    }
  }

  fs::path folder_;
  CompileOptions options_;
  std::string language_;
  bool all_cuda_ = false;
  bool is_nvcc_ = false;
};

}  // namespace

CompileOptions read_options(const fs::path& folder, const std::vector<std::string>& words) {
  return OptionReader(folder, words.empty() ? "" : words.front()).read(words);
}

}  // namespace kernhone
