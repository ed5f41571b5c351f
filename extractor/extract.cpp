#include "extractor/extract.hpp"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "extractor/mentions.hpp"
#include "extractor/merge.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The translation units of a project, parsed as they turn out to be needed.
class Project {
 public:
  Project(const fs::path& root, const std::vector<CompileCommand>& commands,
          const std::vector<std::string>& names)
      : root_(fs::weakly_canonical(fs::absolute(root))),
        commands_(commands),
        names_(names),
        summaries_(commands.size()),
        parsed_(commands.size()) {}

  const std::vector<Summary>& summaries() const { return summaries_; }

  // All of them if there are no words. False if none was left to parse.
  bool parse_those_mentioning(const std::vector<std::string>& words) {
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < commands_.size(); ++i) {
      if (!parsed_[i] && (words.empty() || mentions_.any(commands_[i], words))) {
        parsed_[i] = true;
        chosen.push_back(i);
      }
    }
    parallel_for(chosen.size(),
                 [&](std::size_t i) { summaries_[chosen[i]] = summary_of(commands_[chosen[i]]); });
    return !chosen.empty();
  }

  bool defines(const std::string& name) const {
    return std::ranges::any_of(summaries_, [&](const Summary& summary) {
      return std::ranges::any_of(summary.kernels,
                                 [&](const FoundKernel& found) { return found.kernel.name == name; });
    });
  }

 private:
  // One file that cannot be read, such as a generated one that is gone, must not hide the others' kernels.
  Summary summary_of(const CompileCommand& command) const {
    try {
      // Clang's own messages for a missing or a UTF-16 file do not say what to do.
      read_text(command.file);
      return summarise(root_, command, names_);
    } catch (const InputError& error) {
      if (commands_.size() == 1) {
        throw;
      }
      return {.warnings = {error.what()}};
    }
  }

  fs::path root_;
  const std::vector<CompileCommand>& commands_;
  const std::vector<std::string>& names_;
  std::vector<Summary> summaries_;
  std::vector<bool> parsed_;
  Mentions mentions_;
};

std::function<bool(const std::string&)> matcher_of(const std::string& selector) {
  constexpr std::string_view prefix = "regex:";
  if (!selector.starts_with(prefix)) {
    return [&selector](const std::string& name) { return name == selector; };
  }
  auto compiled = std::make_unique<regex_t>();
  if (const int fault = regcomp(compiled.get(), selector.c_str() + prefix.size(), REG_EXTENDED | REG_NOSUB);
      fault != 0) {
    std::array<char, 128> reason{};
    regerror(fault, compiled.get(), reason.data(), reason.size());
    throw InputError(fmt::format("-k {}: {}\n  write an extended regular expression, as for `grep -E`",
                                 selector, reason.data()));
  }
  const std::shared_ptr<regex_t> pattern(compiled.release(), [](regex_t* used) {
    regfree(used);
    delete used;
  });
  return
      [pattern](const std::string& name) { return regexec(pattern.get(), name.c_str(), 0, nullptr, 0) == 0; };
}

InputError no_match(const std::vector<Kernel>& kernels, const std::string& selector) {
  const bool is_pattern = selector.starts_with("regex:");
  const std::string wanted = selector.substr(is_pattern ? 6 : 0);
  const std::string what = fmt::format("no kernel {} '{}'", is_pattern ? "matches" : "named", wanted);
  if (kernels.empty()) {
    return InputError(what +
                      "\n  these sources define no kernel; name the files that do, or use --build or -p");
  }
  std::vector<std::string> ids;
  std::ranges::transform(kernels, std::back_inserter(ids), &Kernel::id);
  const Kernel& near = *std::ranges::find(kernels, closest(wanted, ids), &Kernel::id);
  return InputError(fmt::format("{}: {}\n  the closest is '{}'; `kernhone list` shows all {}", near.file,
                                what, near.id, kernels.size()));
}

}  // namespace

Extraction extract_kernels(const fs::path& root, const std::vector<CompileCommand>& commands,
                           const std::vector<std::string>& names) {
  Project project(root, commands, names);
  project.parse_those_mentioning(names);
  // A name that is written nowhere may have been pasted together by a macro.
  if (!std::ranges::all_of(names, [&](const std::string& name) { return project.defines(name); })) {
    project.parse_those_mentioning({"##"});
  }
  return merge(project.summaries());
}

std::vector<Kernel> select_kernels(const std::vector<Kernel>& kernels,
                                   const std::vector<std::string>& selectors) {
  std::vector<bool> chosen(kernels.size(), selectors.empty());
  for (const std::string& selector : selectors) {
    const auto matches = matcher_of(selector);
    bool found = false;
    // A generic kernel's name stands for its lambdas and functors, unless it is a Kernel itself.
    const bool is_id = std::ranges::count(kernels, selector, &Kernel::id) > 0;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      const bool by_name = kernels[i].functor.empty() || !is_id;
      if (matches(kernels[i].id) ||
          (by_name && (matches(kernels[i].name) || matches(qualified_name(kernels[i]))))) {
        chosen[i] = found = true;
      }
    }
    if (!found) {
      throw no_match(kernels, selector);
    }
  }
  std::vector<Kernel> selected;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (chosen[i]) {
      selected.push_back(kernels[i]);
    }
  }
  return selected;
}

}  // namespace kernhone
