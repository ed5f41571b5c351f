#include "agent/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "extractor/commands.hpp"
#include "extractor/opencl_programs.hpp"
#include "extractor/options.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

std::vector<CompileCommand> watched_commands(Run& run) {
  const std::string copy = run.workspace.base().string();
  std::vector<CompileCommand> commands;
  for (const auto& [folder, words] : run.workspace.invocations()) {
    const CompileCommand there = moved({{folder, "", words}}, run.root.string(), copy)[0];
    std::string files = there.folder;
    for (const Mount& outside : run.workspace.outside_copies()) {
      files = moved(files, outside.at.string(), outside.from.string());
    }
    // A build system tries the compiler on files that it then removes.
    for (CompileCommand& command : fs::exists(files)
                                       ? commands_of_invocation(there.folder, there.words, files)
                                       : std::vector<CompileCommand>()) {
      if (fs::exists(command.file) && !contains(command.file, "/CMakeFiles/")) {
        commands.push_back(std::move(command));
      }
    }
  }
  return moved(commands, copy, run.root.string());
}

// No build shows how an OpenCL program is compiled.
std::vector<CompileCommand> given_commands(Run& run, bool from_build) {
  const Settings& settings = run.settings;
  if (from_build && !settings.database.empty()) {
    return read_compile_commands(run.root / settings.database);
  }
  if (from_build && settings.sources.empty() && !settings.build.empty()) {
    return watched_commands(run);
  }
  for (const char* place : {"compile_commands.json", "build/compile_commands.json"}) {
    if (from_build && settings.sources.empty() && fs::exists(run.root / place)) {
      return read_compile_commands(run.root / place);
    }
  }
  const fs::path previous = fs::current_path();
  fs::current_path(run.root);
  std::vector<CompileCommand> commands = bare_commands(
      settings.sources.empty() ? std::vector<std::string>{"."} : settings.sources, settings.extra_args);
  fs::current_path(previous);
  std::erase_if(commands, [&](const CompileCommand& command) {
    fs::path folder = command.file;
    while (is_within(folder = folder.parent_path(), run.root) && folder != run.root &&
           !fs::exists(folder / record_file) && !fs::exists(folder / "mep.json")) {}
    return settings.sources.empty() && folder != run.root;
  });
  return commands;
}

bool is_opencl(const CompileCommand& command) { return command.words.at(0) == opencl_compiler; }

std::vector<CompileCommand> recorded_commands(Run& run) {
  const std::vector<Profile::Build>& builds = run.workspace.base_profile().profile.builds;
  if (!builds.empty() && std::ranges::count(builds, run.state.device.name, &Profile::Build::device) == 0) {
    throw InputError(
        fmt::format("the application runs on `{}`, and kernhone on `{}`\n  set KERNHONE_OPENCL_DEVICE to a "
                    "part of the first name",
                    builds[0].device, run.state.device.name));
  }
  const OpenClHosts hosts(run.root);
  const auto in_project = [&](const std::string& text) {
    return moved(text, run.workspace.running_copy().string(), run.root.string());
  };
  std::vector<CompileCommand> commands;
  for (const Profile::Build& build : builds) {
    const auto command = opencl_command(
        run.root, hosts, {build.kernel, build.source, in_project(build.options), in_project(build.folder)});
    if (command && std::ranges::count(commands, *command) == 0) {
      commands.push_back(*command);
    }
  }
  if (commands.empty()) {
    throw InputError(
        "no OpenCL program that the application builds is a .cl file or a string of the project\n  run this "
        "in a folder that holds them; a binary or a generated program cannot be patched");
  }
  return commands;
}

}  // namespace

Language find_platform(Run& run) {
  const std::string& device = run.settings.device;
  // A device that is missing or misspelt is told of before a long build.
  const Language wanted = device.empty() ? Language::cuda : backend_named(device).languages.front();
  if (!device.empty()) {
    choose_backend(device, wanted);
  }
  std::vector<CompileCommand> commands = given_commands(run, true);
  const bool has_programs = std::erase_if(commands, is_opencl) > 0;
  if (commands.empty() || wanted == Language::opencl) {
    return has_programs || !OpenClHosts(run.root).files().empty() ? Language::opencl : Language::cuda;
  }
  const auto is_for_amd = [](const CompileCommand& command) {
    return platform_of(read_options(command.folder, command.words).flags) == Language::hip;
  };
  return std::ranges::any_of(commands, is_for_amd) ? Language::hip : Language::cuda;
}

std::vector<CompileCommand> learn_commands(Run& run) {
  const bool wants_opencl = run.state.platform == Language::opencl;
  if (wants_opencl && run.records()) {
    return recorded_commands(run);
  }
  std::vector<CompileCommand> commands = given_commands(run, !wants_opencl);
  std::erase_if(commands, [&](const CompileCommand& command) { return is_opencl(command) != wants_opencl; });
  if (const Settings& settings = run.settings; commands.empty() && !wants_opencl && !settings.build.empty() &&
                                               settings.sources.empty() && settings.database.empty()) {
    throw InputError(
        fmt::format("the build `{}` compiled no CUDA source with nvcc or clang, and no HIP source\n  give a "
                    "command that does, or name the sources, or a compile_commands.json with -p",
                    settings.build));
  }
  return commands;
}

// Only whole paths: /data/app must not be found in /data/apple.
std::string moved(const std::string& text, const std::string& from, const std::string& to) {
  const std::string inner = replace_all(text, from + "/", to + "/");
  return inner.ends_with(from) && !inner.ends_with(to) ? inner.substr(0, inner.size() - from.size()) + to
                                                       : inner;
}

std::vector<CompileCommand> moved(std::vector<CompileCommand> commands, const std::string& from,
                                  const std::string& to) {
  for (CompileCommand& command : commands) {
    command.folder = moved(command.folder, from, to);
    command.file = moved(command.file, from, to);
    for (std::string& word : command.words) {
      word = moved(word, from, to);
    }
  }
  return commands;
}

}  // namespace kernhone
