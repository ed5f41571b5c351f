#include "extractor/units.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "extractor/file_text.hpp"
#include "extractor/merge.hpp"
#include "extractor/options.hpp"
#include "extractor/summary_cache.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// In Summary::reached_by, for kernels that were not seen.
constexpr const char* unseen_kernel = "another file";

std::set<std::string> undefined_in(const std::vector<FoundKernel>& kernels) {
  std::set<std::string> functions;
  for (const FoundKernel& found : kernels) {
    functions.insert(found.undefined.begin(), found.undefined.end());
  }
  return functions;
}

std::string undefinitions_for(const fs::path& file) {
  const std::string text = read_text(file);
  std::string lines;
  for (const Token& token : tokenize(text)) {
    if (const std::vector<std::string> names = identifiers_in(token.text);
        directive_name(token) == "define" && names.size() > 1) {
      lines += "#undef " + names[1] + "\n";
    }
  }
  return lines;
}

// The command with the others' sources in front of its own, each without the macros of the one before.
// Nothing if they are compiled with other macros.
std::optional<CompileCommand> joined(CompileCommand command, const std::vector<const CompileCommand*>& others,
                                     const fs::path& scratch) {
  const std::vector<std::string> macros = read_options(command.folder, command.words).macros;
  for (const CompileCommand* other : others) {
    const CompileOptions options = read_options(other->folder, other->words);
    if (options.macros != macros) {
      return std::nullopt;
    }
    for (const std::string& folder : options.include_folders) {
      command.words.push_back("-I" + folder);
    }
    const fs::path fence = scratch / fmt::format("{}.h", command.words.size());
    write_file(fence, undefinitions_for(other->file));
    command.words.insert(command.words.end(), {"-include", other->file, "-include", fence});
  }
  return command;
}

// What came in front of it must not have changed the kernel itself.
bool extends(const Kernel& linked, const Kernel& alone) {
  return has_lines_of(linked.source, alone.source) &&
         std::ranges::equal(linked.instances, alone.instances, {}, &Instance::signature,
                            &Instance::signature);
}

}  // namespace

Units::Units(const fs::path& root, const std::vector<CompileCommand>& commands,
             std::vector<std::string> names)
    : root_(fs::weakly_canonical(fs::absolute(root))),
      commands_(commands),
      names_(std::move(names)),
      summaries_(commands.size()),
      parsed_(commands.size()) {}

bool Units::defines_kernel(const std::string& name) const {
  return std::ranges::any_of(summaries_, [&](const Summary& summary) {
    return std::ranges::any_of(summary.kernels,
                               [&](const FoundKernel& found) { return found.kernel.name == name; });
  });
}

// One file that cannot be read, such as a generated one that is gone, must not hide the others' kernels.
Summary Units::summary_of(const CompileCommand& command, HostCodeWanted host_code) const {
  try {
    // Clang's own messages for a missing or a UTF-16 file do not say what to do.
    read_text(command.file);
    return summarise(root_, command, names_, host_code);
  } catch (const InputError& error) {
    if (commands_.size() == 1) {
      throw;
    }
    return {.warnings = {error.what()}};
  }
}

void Units::parse(const std::vector<std::size_t>& units) {
  std::vector<std::size_t> chosen;
  for (const std::size_t unit : units) {
    if (!parsed_[unit]) {
      parsed_[unit] = true;
      chosen.push_back(unit);
    }
  }
  parallel_for(chosen.size(), [&](std::size_t i) {
    summaries_[chosen[i]] = summary_of(commands_[chosen[i]], HostCodeWanted::yes);
  });
}

void Units::parse_those_mentioning(const std::vector<std::string>& words) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < commands_.size(); ++i) {
    if (!parsed_[i] && (words.empty() || commands_[i].literal || mentions_.any(commands_[i], words))) {
      chosen.push_back(i);
    }
  }
  parse(chosen);
}

void Units::list(const fs::path& cache_folder) {
  SummaryCache cache(cache_folder, root_);
  parallel_for(commands_.size(), [&](std::size_t i) {
    if (std::optional<Summary> known = cache.find(commands_[i])) {
      summaries_[i] = std::move(*known);
      return;
    }
    Summary& summary = summaries_[i] = summary_of(commands_[i], HostCodeWanted::no);
    for (FoundKernel& found : summary.kernels) {
      found.kernel.body = {};
      for (Instance& instance : found.kernel.instances) {
        instance = {.signature = instance.signature};
      }
    }
    if (!summary.paths.empty()) {
      cache.store(commands_[i], summary);
    }
  });
  cache.trim();
}

// Every unit that includes a function's declaration mentions it, so only other files count.
std::vector<std::size_t> Units::units_defining(const std::set<std::string>& functions,
                                               const std::vector<std::size_t>& besides) {
  std::vector<std::string> words;
  for (const std::string& function : functions) {
    words.push_back(identifiers_in(function).at(0));
  }
  std::set<fs::path> known;
  for (const std::size_t unit : besides) {
    known.merge(mentions_.files_of(commands_[unit]));
  }
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < commands_.size(); ++i) {
    if (std::ranges::any_of(mentions_.files_of(commands_[i]), [&](const fs::path& file) {
          return !known.contains(file) && mentions_.any(file, words);
        })) {
      candidates.push_back(i);
    }
  }
  parse(candidates);
  std::erase_if(candidates, [&](std::size_t unit) {
    return std::ranges::none_of(
        functions, [&](const std::string& function) { return summaries_[unit].defined.contains(function); });
  });
  return candidates;
}

// The files are parsed as one, which holds only if that gives no error of its own, as from two `static`
// functions of one name.
void Units::link(std::size_t unit) {
  Summary& summary = summaries_[unit];
  std::vector<std::size_t> group = {unit};
  std::vector<const CompileCommand*> others;
  std::size_t errors = summary.errors;
  const TempFolder scratch;
  while (!undefined_in(summary.kernels).empty()) {
    const std::vector<std::size_t> more = units_defining(undefined_in(summary.kernels), group);
    for (const std::size_t other : more) {
      group.push_back(other);
      others.insert(others.begin(), &commands_[other]);
      errors += summaries_[other].errors;
    }
    const auto command = more.empty() ? std::nullopt : joined(commands_[unit], others, scratch.path());
    const Summary whole = command ? summary_of(*command, HostCodeWanted::no) : Summary();
    if (whole.kernels.empty() || whole.errors > errors) {
      return;
    }
    for (FoundKernel& own : summary.kernels) {
      const auto linked = std::ranges::find_if(
          whole.kernels, [&](const FoundKernel& found) { return found.keys.front() == own.keys.front(); });
      if (own.undefined.empty() || linked == whole.kernels.end() || !extends(linked->kernel, own.kernel)) {
        continue;
      }
      // Other units' kernels reach such a function through a declaration, which has another key.
      for (const std::string& key : linked->keys) {
        if (std::ranges::count(own.keys, key) == 0) {
          summary.reached_by[key].insert(unseen_kernel);
        }
      }
      own = *linked;
    }
  }
}

void Units::link() {
  for (std::size_t unit = 0; unit < summaries_.size(); ++unit) {
    if (undefined_in(summaries_[unit].kernels).empty()) {
      continue;
    }
    link(unit);
    for (const FoundKernel& found : summaries_[unit].kernels) {
      for (const std::string& function : found.undefined) {
        summaries_[unit].warnings.push_back(fmt::format(
            "{}:{}: {} calls {}, whose definition was not found in a file that can be compiled together with "
            "this one, so it does not compile alone",
            found.kernel.file, found.kernel.line, found.kernel.name, function));
      }
    }
  }
}

void Units::note_unseen_callers() {
  std::set<fs::path> included;
  std::set<fs::path> linked;
  for (std::size_t i = 0; i < commands_.size(); ++i) {
    if (!parsed_[i]) {
      included.merge(mentions_.files_of(commands_[i]));
    }
    if (read_options(commands_[i].folder, commands_[i].words).relocatable) {
      linked.merge(mentions_.files_of(commands_[i]));
    }
  }
  for (Summary& summary : summaries_) {
    for (const FoundKernel& found : summary.kernels) {
      for (std::size_t i = 1; i < found.keys.size(); ++i) {
        const Function& helper = found.kernel.functions[i];
        const fs::path home = helper.original ? root_ / helper.original->file : "";
        const auto declares_it = [&](const fs::path& file) {
          return file != home && mentions_.any(file, {helper.name});
        };
        if (included.contains(home) ||
            (summary.defined.contains(helper.name) && std::ranges::any_of(linked, declares_it))) {
          summary.reached_by[found.keys[i]].insert(unseen_kernel);
        }
      }
    }
  }
}

}  // namespace kernhone
