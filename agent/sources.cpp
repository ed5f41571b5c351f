#include "agent/sources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/commands.hpp"
#include "agent/includes.hpp"
#include "extractor/extract.hpp"
#include "patch/edits.hpp"
#include "patch/series.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Under a misspelt id, a demand for exact results would go unheard.
void warn_of_unused_tables(const Run& run, const std::vector<Kernel>& kernels) {
  std::vector<std::string> ids(kernels.size());
  std::ranges::transform(kernels, ids.begin(), &Kernel::id);
  for (const auto& [id, accuracy] : run.project_file.kernels) {
    if (std::ranges::count(ids, id) == 0) {
      run.progress(fmt::format(
          "warning: [kernel.{}] in the settings is for no kernel that was read; the closest is `{}`", id,
          closest(id, ids)));
    }
  }
}

// Headers that the build generates are only in the copy.
fs::path tree_of(Run& run) { return run.workspace.project().build.empty() ? run.root : run.workspace.base(); }

std::vector<CompileCommand> commands_in(Run& run, const fs::path& tree) {
  std::vector<CompileCommand> commands = commands_at(run.state, tree);
  const std::vector<Mount> copies = tree == run.root ? std::vector<Mount>() : run.workspace.outside_copies();
  // A command's own folder stays, as relative paths lead from there to the project.
  for (const Mount& outside : copies) {
    for (CompileCommand& command : commands) {
      for (std::string& word : command.words) {
        word = moved(word, outside.at.string(), outside.from.string());
      }
    }
  }
  return commands;
}

std::vector<Kernel> read_kernels(
    Run& run, bool wants_all,
    const std::function<Extraction(const fs::path&, const std::vector<CompileCommand>&)>& read) {
  const fs::path tree = tree_of(run);
  run.state.commands = moved(learn_commands(run), run.root.string(), root_mark);
  if (run.state.commands.empty()) {
    throw InputError(
        fmt::format("{}: no CUDA source was found, and no HIP or OpenCL source\n  run this in the project's "
                    "root, and give --build, -p or the sources",
                    run.root.string()));
  }
  run.progress(fmt::format("reading {}", count_text(run.state.commands.size(), "source file")));
  Extraction extraction = read(tree, commands_in(run, tree));
  for (const std::string& warning : extraction.warnings) {
    run.progress("warning: " + moved(warning, tree.string(), run.root.string()));
  }
  for (Kernel& kernel : extraction.kernels) {
    for (std::string& folder : kernel.flags.include_folders) {
      const std::string own = moved(folder, tree.string(), run.root.string());
      folder = fs::exists(own) ? own : folder;
    }
    for (LaunchSite& site : kernel.launches) {
      if (site.launches_others) {
        keep_on_original(site, "it launches an instance that was left out, such as one for a lambda");
      }
    }
  }
  if (extraction.kernels.empty() && wants_all) {
    throw InputError(
        fmt::format("no `{}` function was found in {}\n  name the files that define the kernels, with the "
                    "flags that they need as --extra-arg",
                    run.state.platform == Language::opencl ? "__kernel" : "__global__",
                    count_text(run.state.commands.size(), "source file")));
  }
  warn_of_unused_tables(run, extraction.kernels);
  return std::move(extraction.kernels);
}

}  // namespace

std::vector<CompileCommand> commands_at(const RunState& state, const fs::path& root) {
  return moved(state.commands, root_mark, root.string());
}

std::vector<Kernel> find_kernels(Run& run, const std::vector<std::string>& names) {
  return read_kernels(run, names.empty(),
                      [&](const fs::path& tree, const std::vector<CompileCommand>& commands) {
                        return extract_kernels(tree, commands, names);
                      });
}

std::vector<Kernel> patched_kernels(Run& run, const std::vector<std::string>& names,
                                    const std::map<std::string, std::string>& files) {
  const fs::path tree = tree_of(run);
  std::vector<CompileCommand> commands = commands_in(run, tree);
  for (CompileCommand& command : commands) {
    for (const auto& [file, bytes] : files) {
      command.overlay[tree / file] = bytes;
    }
  }
  return extract_kernels(tree, commands, names).kernels;
}

std::vector<Kernel> list_kernels(Run& run) {
  return read_kernels(run, true, [](const fs::path& tree, const std::vector<CompileCommand>& commands) {
    return list_kernels(tree, commands);
  });
}

std::vector<Kernel> distinct_kernels(const Run& run, std::vector<Kernel> kernels) {
  std::vector<std::string> with_settings;
  for (const auto& [id, accuracy] : run.project_file.kernels) {
    with_settings.push_back(id);
  }
  return without_overlaps(std::move(kernels), with_settings);
}

void note_sources(Run& run, const std::vector<const Kernel*>& kernels) {
  std::set<fs::path> definitions;
  std::set<std::string> files;
  for (const Kernel* kernel : kernels) {
    definitions.insert((run.root / kernel->file).lexically_normal());
    files.insert(kernel->file);
    for (const Function& function : kernel->functions) {
      files.insert(function.original ? function.original->file : kernel->file);
    }
    for (const LaunchSite& site : kernel->launches) {
      files.insert({site.range.file, site.declaration.value_or(site.range).file});
    }
  }
  // A header can decide what is compiled, through an #if, without giving the kernel a line of its own.
  fs::path top = run.root;
  for (auto depth = std::ranges::count(repository_prefix(run.root), '/'); depth > 0; --depth) {
    top = top.parent_path();
  }
  Includes includes(top);
  for (const CompileCommand& command : commands_at(run.state, run.root)) {
    const std::set<fs::path> unit = includes.files_of(command);
    if (std::ranges::any_of(definitions, [&](const fs::path& file) { return unit.contains(file); })) {
      for (const fs::path& file : unit) {
        files.insert(file.lexically_relative(run.root).string());
      }
    }
  }
  for (const std::string& file : files) {
    if (fs::is_regular_file(run.root / file)) {
      run.state.digests[file] = digest(read_file(run.root / file));
    }
  }
}

void require_same_sources(const Run& run) {
  for (const auto& [file, known] : run.state.digests) {
    // A project may have been moved without what lay around it.
    if (fs::exists(run.root / file) ? digest(read_file(run.root / file)) != known
                                    : !file.starts_with("../")) {
      throw InputError(
          fmt::format("{}: it has changed since the run began\n  put it back as it was, or start a new run; "
                      "one whose patches you have applied is over",
                      file));
    }
  }
}

}  // namespace kernhone
