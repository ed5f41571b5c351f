#pragma once

#include <map>
#include <string>
#include <string_view>

#include "kernel/program.hpp"
#include "patch/branches.hpp"
#include "patch/demands.hpp"
#include "patch/edits.hpp"
#include "patch/source_text.hpp"

namespace kernhone {

// A Change in the making, and what both kinds of variant need to make it.
class Editor {
 public:
  Editor(fs::path root, const Habits& habits, const Winner& winner, const Variant& variant, Chain chain);

  // For the file of an OpenCL program in a string literal, the literal's text.
  const SourceFile& file(const std::string& name);
  // The innermost first. Their ranges are in the file's clean_text.
  std::vector<Branch> branches_around(const SourceRange& range);
  // With LF line ends. Throws InputError unless the range is there and has `name` in it.
  std::string text_at(const SourceRange& range, const std::string& name);
  // The same for a function that can be edited. If a macro makes it, its name need not be there.
  std::string text_of(const Function& function);
  void add(const std::string& file, Edit edit) { change.edits[file].push_back(std::move(edit)); }
  // The variant's #includes, for code that goes at `place`.
  void add_includes(const SourceRange& place);
  // Those of the constants that `code` names.
  std::string constants_for(std::string_view code) const;

  // The lines that go before and after the variant's code, so that its macros do not outlive it.
  struct MacroFence {
    std::string before;
    std::string after;
  };
  MacroFence macro_fence(const std::string& file, const std::map<std::string, std::string>& renamed = {});

  const fs::path root;
  const Chain chain;
  const Winner& winner;
  const Habits& habits;
  const Kernel& kernel;
  const Variant& variant;
  const Config& config;
  // Indented as the original is.
  const Placement placement;
  Demands demands;
  Change change;
  // Apart from the other edits, as they have an #if of their own.
  std::map<std::string, std::vector<Edit>> includes;

 private:
  void pin_superseded_helpers();

  std::map<std::string, SourceFile> files_;
};

std::optional<std::string> plan_obstacle(const Kernel& kernel);
void add_plan(Editor& editor);

std::optional<std::string> splice_obstacle(const Kernel& kernel, const Variant& variant);
void add_splices(Editor& editor, std::string_view added_before);

void add_opencl_change(Editor& editor, std::string_view added_before);

}  // namespace kernhone
