#include "patch/configuration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "kernel/program.hpp"
#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "patch/launcher.hpp"
#include "patch/source_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Words = std::vector<std::string>;

// No toolkit that can build a patch compiles for anything older.
constexpr int oldest_arch = 50;

// The one with which it starts, or 0.
int number_in(std::string_view text) {
  int value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

bool is_only_tested(const Words& words, std::size_t at) {
  return words[0].ends_with("def") || words[at - 1] == "defined" ||
         (at > 1 && words[at - 1] == "(" && words[at - 2] == "defined");
}

// The values of __CUDA_ARCH__ at which the word at `at` can change what the code does. A use that is not
// understood can turn on either side of `own`.
std::vector<int> turning_points(const Words& words, std::size_t at, int own) {
  if (constexpr std::string_view provides = "NV_PROVIDES_SM_"; words[at].starts_with(provides)) {
    return {10 * number_in(std::string_view(words[at]).substr(provides.size()))};
  }
  if (words[at].starts_with("NV_IS_EXACTLY_SM_") || words[at].starts_with("NV_HAS_FEATURE_")) {
    return {own, own + 1};
  }
  if (words[at] != "__CUDA_ARCH__" || is_only_tested(words, at)) {
    return {};
  }
  std::string sign;
  std::size_t next = at + 1;
  for (; next < words.size() && contains("<>=!", words[next]); ++next) {
    sign += words[next];
  }
  const bool stands_alone = !contains("+-*/%<>", words[at - 1]) &&
                            (next + 1 >= words.size() || !contains("+-*/%<>", words[next + 1]));
  const int value = next < words.size() && stands_alone ? number_in(words[next]) : 0;
  if (value > 0 && (sign == ">=" || sign == "<")) {
    return {value};
  }
  return value > 0 && (sign == ">" || sign == "<=") ? std::vector{value + 1} : std::vector{own, own + 1};
}

// Whether the code uses a name that suits only this floating-point type, and is not among the `known`.
bool spells_out(std::string_view code, const std::string& type, const std::set<std::string>& known) {
  return std::ranges::any_of(names_used_in(code), [&](const std::string& name) {
    const bool is_maths = type == "float" && name.ends_with('f') && name != "if" && !name.ends_with("of") &&
                          contains(code, name + "(");
    return (is_maths || contains(name, type)) && !known.contains(name);
  });
}

class Pinner {
 public:
  Pinner(Demands& demands, const Kernel& kernel, const Variant& variant, int arch, const Habits& habits)
      : demands_(demands),
        kernel_(kernel),
        variant_(variant),
        habits_(habits),
        arch_(arch),
        original_(superseded_text(kernel, variant)),
        defined_(macros_defined_in(kernel.source)),
        definitions_(definitions_in(kernel.source + "\n" + variant.code)),
        local_(macros_defined_in(original_ + variant.code)) {}

  // A block that a splice keeps as it is needs no second copy of the function. A plan has that copy anyway.
  void pin_conditions() {
    const std::string added =
        variant_.plan.empty() ? without_common_blocks(variant_.code, original_) : variant_.code;
    for (const Words& condition : conditions_in(added)) {
      pin(condition, true);
    }
    for (const Words& condition : conditions_in(without_common_blocks(original_, variant_.code))) {
      pin(condition, false);
    }
    // Plain code and macros can test the architecture too.
    Words code;
    for (const Token& token : tokenize(added)) {
      code.emplace_back(token.text);
    }
    pin_arch(code, true);
    const std::set<std::string> reached = reached_from(added);
    const std::set<std::string> kept =
        variant_.plan.empty() ? reached_from(original_) : std::set<std::string>();
    for (const Definition& definition : definitions_) {
      if (reached.contains(definition.name) && !kept.contains(definition.name)) {
        pin_arch(definition.words, true);
      }
    }
    for (const std::string& name : macros_tested_in(variant_.code)) {
      if (!pinned_.contains(name) && !local_.contains(name) && name != "__CUDACC__") {
        demands_.unpinned.insert(name);
      }
    }
  }

  // The extracted source has only the definition that the build chose, and the variant may rely on that one.
  void pin_alternatives() {
    const std::set<std::string> before = reached_from(original_);
    const std::set<std::string> after = reached_from(variant_.text);
    const std::set<std::string> known = names_used_in(original_);
    for (const auto& [name, words, offset] : definitions_in(kernel_.source)) {
      const auto is_spelled_out = [&](const std::string& word) {
        return (word == "float" || word == "double") && spells_out(variant_.code, word, known);
      };
      const bool fixes_type = before.contains(name) && std::ranges::any_of(words, is_spelled_out);
      if (!fixes_type && (!before.contains(name) || after.contains(name))) {
        continue;
      }
      const std::string value = integer_of(name, words);
      if (!value.empty() && may_be_discarded(name, before) &&
          std::ranges::count(tokenize(variant_.code), value, &Token::text) == 0) {
        continue;
      }
      const bool is_settable = words[0] == "define" && habits_.settable.contains(name);
      const auto found = habits_.alternatives.find(name);
      if (is_settable && !value.empty()) {
        demands_.macros.insert(fmt::format("{} == {}", name, value));
      } else if (found != habits_.alternatives.end() && found->second.contains(words)) {
        const std::set<std::string>& conditions = found->second.at(words);
        const std::string any = join({conditions.begin(), conditions.end()}, ") || (");
        demands_.macros.insert(conditions.size() > 1 ? "((" + any + "))" : any);
      } else if (is_settable && words.size() == 3 && (words[2] == "float" || words[2] == "double")) {
        demands_.types[name] = words[2];
      } else if (is_settable && words.size() > 2 && !after.contains(name)) {
        demands_.assumed.insert(name);
      }
    }
  }

  // Another build, or a later caller, may instantiate a template with a type that no instance has.
  void pin_template_types() {
    const std::set<std::string> known = names_used_in(original_);
    const std::vector<TemplateArgument>& arguments = kernel_.instances.at(0).template_arguments;
    for (std::size_t i = 0; i < arguments.size() && is_generic(kernel_); ++i) {
      const std::string& type = arguments[i].text;
      const auto has_it = [&](const Instance& each) {
        return i < each.template_arguments.size() && each.template_arguments[i].text == type;
      };
      if ((type == "float" || type == "double") && std::ranges::all_of(kernel_.instances, has_it) &&
          spells_out(variant_.code, type, known)) {
        demands_.types[arguments[i].name] = type;
      }
    }
  }

 private:
  // Its names, and those in their definitions.
  std::set<std::string> reached_from(std::string_view code) const {
    std::set<std::string> names = names_used_in(code);
    for (std::size_t known = 0; known != names.size();) {
      known = names.size();
      for (const Definition& definition : definitions_) {
        if (names.contains(definition.name)) {
          names.insert(definition.words.begin(), definition.words.end());
        }
      }
    }
    return names;
  }

  // The value of a macro that an #if can compute too, or "".
  std::string integer_of(const std::string& name, const Words& words) const {
    if (words.size() == 3 && words[0] == "define" && words[2].find_first_not_of("0123456789") == name.npos) {
      return words[2];
    }
    const auto& constants = kernel_.instances.at(0).constants;
    const bool is_all_macros = std::ranges::all_of(reached_from(name), [&](const std::string& word) {
      return word == "define" || defined_.contains(word) || names_used_in(word).empty();
    });
    return is_all_macros && constants.contains(name) ? std::to_string(constants.at(name)) : "";
  }

  bool ignores_a_parameter(const Definition& macro) const {
    const std::string_view line = std::string_view(kernel_.source).substr(macro.offset);
    if (macro.words[0] != "define" || !contains(line.substr(0, line.find('\n')), macro.name + "(")) {
      return false;
    }
    const auto close = std::ranges::find(macro.words, ")");
    return std::any_of(macro.words.begin() + 2, close, [&](const std::string& word) {
      return !contains("(,.", word) && std::count(close, macro.words.end(), word) == 0;
    });
  }

  // Whether the original names it only through macros that may throw it away.
  bool may_be_discarded(const std::string& name, const std::set<std::string>& reached) const {
    const std::vector<Definition> own = definitions_in(kernel_.source);
    const auto uses_it = [&](const Definition& user) {
      if (user.name == name || !reached.contains(user.name) || std::ranges::count(user.words, name) == 0) {
        return false;
      }
      const std::set<std::string> names = reached_from(user.name);
      return std::ranges::none_of(own, [&](const Definition& each) {
        return names.contains(each.name) && ignores_a_parameter(each);
      });
    };
    return !names_used_in(original_).contains(name) && std::ranges::none_of(own, uses_it);
  }

  // Where the original has a branch for newer GPUs that the variant lacks, the variant serves them too.
  void pin_arch(const Words& words, bool is_new) {
    for (std::size_t at = 1; at < words.size(); ++at) {
      for (const int point : turning_points(words, at, 10 * arch_)) {
        const int arch = (point + 9) / 10;
        if (arch <= arch_) {
          demands_.least_arch = std::max(demands_.least_arch, arch > oldest_arch ? arch : 0);
        } else if (is_new) {
          demands_.arch_limit = demands_.arch_limit == 0 ? arch : std::min(demands_.arch_limit, arch);
        }
      }
    }
  }

  // `words` are a condition's, or those of a macro that one expands.
  void pin(const Words& words, bool is_new, const std::set<std::string>& expanding = {}) {
    pin_arch(words, is_new);
    for (std::size_t at = words[0] == "define" ? 2 : 1; at < words.size(); ++at) {
      const std::string& name = words[at];
      if (names_used_in(name).empty() || name == "defined" || expanding.contains(name)) {
        continue;
      }
      const bool is_vendors = name.starts_with("__HIP");
      demands_.nvidia |= is_vendors;
      if (is_vendors || name == "__CUDA_ARCH__" || defined_.contains(name) || !is_predefined(name)) {
        pinned_.insert(name);
        pin_macro(name, !is_only_tested(words, at), is_new, expanding);
      }
    }
  }

  void pin_macro(const std::string& name, bool by_value, bool is_new, std::set<std::string> expanding) {
    // A launcher cannot test it, and need not where the plan has just the original's blocks.
    if (!variant_.plan.empty() && name != "__CUDA_ARCH__" && habits_.by_arch.contains(name) &&
        !reached_from(without_common_blocks(variant_.code, original_) + "\n" +
                      without_common_blocks(original_, variant_.code))
             .contains(name)) {
      return;
    }
    const auto& constants = kernel_.instances.at(0).constants;
    const auto definition = std::ranges::find(definitions_, name, &Definition::name);
    const bool is_projects = defined_.contains(name) && !local_.contains(name);
    if (is_projects && by_value && constants.contains(name)) {
      demands_.macros.insert(fmt::format("{} == {}", name, constants.at(name)));
      return;
    }
    if (is_projects || (!local_.contains(name) && !is_predefined(name))) {
      demands_.macros.insert(fmt::format("{}defined({})", is_projects ? "" : "!", name));
    }
    if (by_value && definition != definitions_.end() && definition->words[0] == "define" &&
        definition->words.size() > 2) {
      expanding.insert(name);
      pin(definition->words, is_new, expanding);
    }
  }

  Demands& demands_;
  const Kernel& kernel_;
  const Variant& variant_;
  const Habits& habits_;
  int arch_;
  std::string original_;
  std::set<std::string> defined_;
  std::vector<Definition> definitions_;
  // Those that the variant, or the code that it stands in for, defines for itself.
  std::set<std::string> local_;
  std::set<std::string> pinned_;
};

}  // namespace

std::vector<const Function*> replaced_in(const Kernel& kernel, const Placement& placement) {
  std::vector<const Function*> functions;
  for (const Placement::Piece& piece : placement.pieces) {
    if (const Function* function = piece.replaces >= 0 ? &kernel.functions[piece.replaces] : nullptr;
        function != nullptr && !same_tokens(piece.text, function->extracted.in(kernel.source))) {
      functions.push_back(function);
    }
  }
  return functions;
}

std::vector<const Function*> superseded_by(const Kernel& kernel, const Variant& variant) {
  std::vector<const Function*> replaced;
  for (const Placement::Piece& piece : place(kernel, variant, default_config(variant)).pieces) {
    if (piece.replaces >= 0) {
      replaced.push_back(&kernel.functions[piece.replaces]);
    }
  }
  std::string running = variant.code;
  for (const PlannedLaunch& launch : plan_of(kernel, variant)) {
    running += variant.defines(launch.kernel) ? "" : " " + launch.kernel;
  }
  std::vector<const Function*> idle;
  for (const Function& function : kernel.functions) {
    if (std::ranges::count(replaced, &function) == 0) {
      idle.push_back(&function);
    }
  }
  const std::vector<Definition> definitions = definitions_in(kernel.source);
  for (std::set<std::string> names; names != names_used_in(running);) {
    names = names_used_in(running);
    for (const Definition& definition : definitions) {
      running += names.contains(definition.name) ? "\n" + join(definition.words, " ") : "";
    }
    std::erase_if(idle, [&](const Function* function) {
      const bool runs = names.contains(function->name) || (function->call && variant.plan.empty());
      running.append("\n").append(runs ? function->extracted.in(kernel.source) : "");
      return runs;
    });
  }
  replaced.insert(replaced.end(), idle.begin(), idle.end());
  return replaced;
}

std::string superseded_text(const Kernel& kernel, const Variant& variant) {
  std::string text;
  for (const Function* function : superseded_by(kernel, variant)) {
    text.append(function->extracted.in(kernel.source)).append("\n");
  }
  return text;
}

void keep_to_configuration(Demands& demands, const Kernel& kernel, const Variant& variant, int arch,
                           const Habits& habits) {
  Pinner pinner(demands, kernel, variant, arch, habits);
  pinner.pin_conditions();
  pinner.pin_alternatives();
  pinner.pin_template_types();
}

}  // namespace kernhone
