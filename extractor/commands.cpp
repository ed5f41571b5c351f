#include "extractor/commands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "extractor/file_text.hpp"
#include "extractor/mentions.hpp"
#include "extractor/options.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Words = std::vector<std::string>;

constexpr int option_file_depth_limit = 16;
constexpr double wrapper_time_limit = 10;

// Whatever stands in front of a CUDA compiler only starts it: ccache, `env A=1`, `cmake -E env`.
Words without_launchers(Words words) {
  const auto name_of = [](const std::string& word) { return fs::path(word).filename().string(); };
  const auto options = std::ranges::find_if(
      words, [](const std::string& word) { return word.starts_with('-') && word != "-E" && word != "--"; });
  auto compiler = std::find_if(words.begin(), options, [&](const std::string& word) {
    const std::string name = name_of(word);
    return !contains(word, "=") &&
           (name == "nvcc" || name == "nvcc_wrapper" || name == "hipcc" || name.starts_with("clang"));
  });
  if (compiler == options) {
    compiler = std::ranges::find_if(words, [&](const std::string& word) {
      return !contains(word, "=") && !name_of(word).ends_with("ccache") && name_of(word) != "env";
    });
  }
  words.erase(words.begin(), compiler);
  return words;
}

Words with_option_files(const fs::path& folder, const Words& words, int depth = 0) {
  Words result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    Words files;
    if (word.starts_with('@')) {
      files = {word.substr(1)};
    } else if ((word == "--options-file" || word == "-optf") && i + 1 < words.size()) {
      files = split(words[++i], ',');
    } else if (word.starts_with("--options-file=") || word.starts_with("-optf=")) {
      files = split(word.substr(word.find('=') + 1), ',');
    } else {
      result.push_back(word);
    }
    for (const std::string& file : files) {
      if (depth == option_file_depth_limit || !fs::is_regular_file(folder / file)) {
        throw InputError(
            fmt::format("{}: a compile command names this option file, but it {}\n"
                        "  configure and build the project again",
                        (folder / file).string(),
                        depth == option_file_depth_limit ? "includes itself" : "does not exist"));
      }
      const Words inner = with_option_files(folder, split_words(read_text(folder / file)), depth + 1);
      result.insert(result.end(), inner.begin(), inner.end());
    }
  }
  return result;
}

// A host compiler's or a linker's option files are of no use, and are often gone.
bool may_compile_cuda(const Words& words) {
  const bool has_source = std::ranges::any_of(words, [](const std::string& word) {
    return word.ends_with(".cu") || word.ends_with("=cu") || word == "cu" || contains(word, "cuda") ||
           contains(word, "sm_") || contains(word, "compute_") || contains(word, "hip") ||
           contains(word, "gfx");
  });
  return has_source || (!words.empty() && contains(words.front(), "nvcc"));
}

// A build removes a linker's option files when it is done with them.
bool only_links(const fs::path& folder, const Words& words) {
  const auto is_compiling = [](const std::string& word) { return word == "-c" || word == "-dc"; };
  const auto is_gone = [&](const std::string& word) {
    return (word.starts_with('@') || word.ends_with(".rsp")) &&
           !fs::exists(folder / word.substr(word.find_first_of("@=") + 1));
  };
  return std::ranges::none_of(words, is_compiling) && std::ranges::any_of(words, is_gone) &&
         read_options(folder, words).sources.empty();
}

// An MPI wrapper adds the folder of <mpi.h>, without which the project's types do not parse. Only one that is
// on the PATH is asked, so that reading a compilation database runs none of the project's programs.
Words folders_of_wrapper(const fs::path& wrapper) {
  const auto installed = wrapper.filename().string().starts_with("mpi")
                             ? find_program(wrapper.filename().string())
                             : std::nullopt;
  if (std::error_code absent;
      !installed || (wrapper.has_parent_path() && !fs::equivalent(wrapper, *installed, absent))) {
    return {};
  }
  const Finished shown = run({.words = {*installed, "-show"}, .time_limit = wrapper_time_limit});
  Words words;
  for (const std::string& folder : read_options("/", split_words(shown.output)).include_folders) {
    words.insert(words.end(), {"-isystem", folder});
  }
  return words;
}

std::vector<fs::path> kernel_files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path ending = entry->path().extension();
    if (is_generated_folder(entry->path())) {
      entry.disable_recursion_pending();
    } else if ((ending == ".cu" || ending == ".hip" || ending == ".cl") && entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  return files;
}

// "" stands for nvcc.
std::string compiler_for(const fs::path& source) {
  const fs::path ending = source.extension();
  return ending == ".cl" ? opencl_compiler
         : ending == ".hip" || (ending != ".cu" && contains(read_file(source), "hip/hip_runtime.h") &&
                                !contains(read_file(source), "cuda_runtime"))
             ? "hipcc"
             : "";
}

}  // namespace

std::vector<CompileCommand> commands_of_invocation(const fs::path& folder, const Words& words,
                                                   const fs::path& copy) {
  const Words direct = without_launchers(words);
  const fs::path base = fs::absolute(folder).lexically_normal();
  const fs::path files = copy.empty() ? base : copy;
  if (!may_compile_cuda(direct) || only_links(files, direct)) {
    return {};
  }
  const Words whole = with_option_files(files, direct);
  const CompileOptions options = read_options(base, whole);
  std::vector<CompileCommand> commands;
  for (const auto& source : options.sources) {
    if (!source.is_cuda || !options.compiles) {
      continue;
    }
    CompileCommand& command = commands.emplace_back(
        CompileCommand{base.string(), (base / whole[source.word]).lexically_normal().string(), {}});
    for (std::size_t i = 0; i < whole.size(); ++i) {
      if (i == source.word || std::ranges::count(options.sources, i, &CompileOptions::Source::word) == 0) {
        command.words.push_back(whole[i]);
      }
    }
    for (const std::string& wrapper : {options.flags.compiler, options.host_compiler}) {
      std::ranges::copy(folders_of_wrapper(wrapper), std::back_inserter(command.words));
    }
  }
  return commands;
}

std::vector<CompileCommand> read_compile_commands(const fs::path& folder_or_file) {
  const fs::path file =
      fs::is_directory(folder_or_file) ? folder_or_file / "compile_commands.json" : folder_or_file;
  if (!fs::exists(file)) {
    throw InputError(
        fmt::format("{}: there is no such file\n  configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
                    "or give the build command with --build",
                    file.string()));
  }
  std::vector<CompileCommand> commands;
  try {
    for (const Json& entry : Json::parse(read_text(file)).get<std::vector<Json>>()) {
      const fs::path folder = file.parent_path() / entry.at("directory").get<std::string>();
      const fs::path source = fs::absolute(folder / entry.at("file").get<std::string>());
      const Words words = entry.contains("arguments") ? entry.at("arguments").get<Words>()
                                                      : split_words(entry.at("command").get<std::string>());
      // A command with several sources has an entry for each.
      for (CompileCommand& command : commands_of_invocation(folder, words)) {
        if (fs::weakly_canonical(command.file) == fs::weakly_canonical(source)) {
          commands.push_back(std::move(command));
        }
      }
    }
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("{}: it is not a compilation database: {}\n  generate it again, "
                    "or give the build command with --build",
                    file.string(), error.what()));
  }
  return commands;
}

std::vector<CompileCommand> bare_commands(const Words& sources, const Words& extra_args) {
  const fs::path folder = fs::current_path();
  Words words = with_option_files(folder, extra_args);
  words.insert(words.begin(), "");
  std::vector<CompileCommand> commands;
  Mentions mentions;
  for (const std::string& source : sources) {
    if (!fs::exists(source)) {
      throw InputError(fmt::format(
          "{}: there is no such file\n  name CUDA, HIP or OpenCL sources, or a folder that holds them",
          source));
    }
    for (const fs::path& file :
         fs::is_directory(source) ? kernel_files_under(source) : std::vector<fs::path>{source}) {
      CompileCommand& command = commands.emplace_back(
          CompileCommand{folder.string(), (folder / file).lexically_normal().string(), words});
      command.words[0] = compiler_for(file);
      const fs::path top = is_within(command.file, folder) ? folder : (folder / source).lexically_normal();
      for (const std::string& missing : mentions.missing_folders(command, top)) {
        command.words.push_back("-I" + missing);
      }
      command.words.push_back(command.file);
    }
  }
  return commands;
}

}  // namespace kernhone
