#include "patch/habits.hpp"

#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "patch/source_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::uintmax_t largest_source = std::uintmax_t{4} << 20;
constexpr std::string_view signs[] = {"hip/hip_runtime", "__HIP", "BeginCapture", "FuncSet"};

// `tokens` start with the call's opening parenthesis.
std::set<std::string> names_in_call(std::span<const Token> tokens) {
  std::set<std::string> names;
  int depth = 0;
  for (const Token& token : tokens) {
    depth += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (depth <= 0) {
      break;
    }
    names.emplace(token.text);
  }
  return names;
}

void note_api_macros(Habits& habits, const std::vector<Definition>& definitions) {
  std::set<std::string> macros;
  std::string stream;
  for (const auto& [name, words, offset] : definitions) {
    if (words.size() == 3 && words[0] == "define" && words[2].starts_with("cuda")) {
      macros.insert(name);
      stream = words[2] == "cudaStream_t" ? name : stream;
    }
  }
  if (!stream.empty()) {
    habits.stream_macro = stream;
    habits.api_macros = std::move(macros);
  }
}

void note_alternatives(Habits& habits, std::string_view code, const std::vector<Definition>& definitions) {
  std::map<const Definition*, std::vector<std::string>> around;
  for (const Branch& branch : project_branches_in(code)) {
    for (auto each = std::ranges::lower_bound(definitions, branch.range.begin, {}, &Definition::offset);
         each != definitions.end() && each->offset < branch.range.end; ++each) {
      around[&*each].push_back(branch.condition);
    }
  }
  for (const auto& [definition, conditions] : around) {
    habits.alternatives[definition->name][definition->words].insert(
        join({conditions.rbegin(), conditions.rend()}, " && "));
  }
  // Two functions in one branch may each have their own type of one name.
  std::erase_if(habits.alternatives, [](const auto& entry) {
    const auto& ways = entry.second;
    return std::ranges::all_of(ways, [&](const auto& way) { return way.second == ways.begin()->second; });
  });
}

void note_code(Habits& habits, std::string_view code) {
  const std::vector<Token> tokens = tokenize(code);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (tokens[i].kind == Token::Kind::directive) {
      habits.builds_with_hip |= contains(text, "hip/hip_runtime") || contains(text, "__HIP");
      note_code(habits, replace_all(text, "#", " "));
    } else if (tokens[i].kind == Token::Kind::identifier) {
      habits.captures_graphs |= contains(text, "StreamBeginCapture");
      habits.sets_carveouts |= text.ends_with("PreferredSharedMemoryCarveout");
      if (const bool is_cache = text.ends_with("FuncSetCacheConfig");
          is_cache || text.ends_with("FuncSetAttribute")) {
        (is_cache ? habits.cache_calls : habits.attribute_calls)
            .push_back(names_in_call(std::span(tokens).subspan(i + 1)));
      }
    }
  }
}

// A run's folder and an MEP hold code that is not the project's.
bool is_foreign(const fs::path& folder) {
  std::error_code unreadable;
  return folder.filename().string().starts_with('.') || fs::exists(folder / "run.sqlite", unreadable) ||
         fs::exists(folder / "mep.json", unreadable);
}

std::vector<std::string> includes_in(std::string_view code) {
  std::vector<std::string> includes;
  for (std::size_t at = code.find("include"); at != code.npos; at = code.find("include", at + 1)) {
    const std::string_view line = code.substr(at, code.find('\n', at) - at);
    const std::size_t open = line.find_first_of("\"<");
    if (trim(TextRange{code.rfind('\n', at) + 1, at}.in(code)) == "#" && open != line.npos) {
      includes.emplace_back(line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1));
    }
  }
  return includes;
}

using Edges = std::multimap<std::string, std::string>;

Edges decisions_in(std::string_view code, const std::vector<Definition>& definitions) {
  Edges edges;
  for (const Branch& branch : branches_in(code)) {
    const std::set<std::string> tested = macros_tested_in("#if " + branch.condition);
    for (auto each = std::ranges::lower_bound(definitions, branch.range.begin, {}, &Definition::offset);
         each != definitions.end() && branch.holds(each->offset); ++each) {
      for (const std::string& name : each->words[0] == "define" ? tested : std::set<std::string>()) {
        edges.emplace(name, each->name);
      }
    }
  }
  return edges;
}

std::set<std::string> reached_from(std::set<std::string> names, const Edges& edges) {
  for (std::vector<std::string> open(names.begin(), names.end()); !open.empty();) {
    const auto [first, last] = edges.equal_range(open.back());
    open.pop_back();
    for (const auto& [from, to] : std::ranges::subrange(first, last)) {
      if (names.insert(to).second) {
        open.push_back(to);
      }
    }
  }
  return names;
}

std::set<std::string> compiled_with(const Kernel& kernel, const Edges& includes) {
  Edges included_by;
  for (const auto& [from, to] : includes) {
    included_by.emplace(to, from);
  }
  std::set<std::string> roots = reached_from({kernel.file}, included_by);
  for (const Function& function : kernel.functions) {
    roots.insert(function.original ? function.original->file : kernel.file);
  }
  return reached_from(std::move(roots), includes);
}

}  // namespace

ProjectText::ProjectText(const fs::path& root) : root_(root) {
  for (auto entry = fs::recursive_directory_iterator(root, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    std::error_code broken;
    if (entry->is_directory(broken) && is_foreign(*entry)) {
      entry.disable_recursion_pending();
    } else if (is_source(entry->path().string()) && entry->is_regular_file(broken) &&
               entry->file_size() < largest_source && access(entry->path().c_str(), R_OK) == 0) {
      const std::string path = entry->path().lexically_relative(root).string();
      files_[path] = read(clean_text(read_file(*entry)));
      paths_.emplace(entry->path().filename().string(), path);
    }
  }
}

ProjectText::File ProjectText::read(std::string_view code) {
  File file{.includes = includes_in(code)};
  if (std::ranges::any_of(signs, [&](std::string_view sign) { return contains(code, sign); })) {
    note_code(file.habits, code);
  }
  return file;
}

const ProjectText::Macros& ProjectText::macros_of(const std::string& path) const {
  if (const auto known = macros_.find(path); known != macros_.end()) {
    return known->second;
  }
  const std::string code = clean_text(read_file(root_ / path));
  const std::vector<Definition> definitions = definitions_in(code);
  Macros macros{.names = names_used_in(code),
                .defined = macros_defined_in(code),
                .decides = decisions_in(code, definitions)};
  note_api_macros(macros.habits, definitions);
  note_alternatives(macros.habits, code, definitions);
  std::ranges::set_difference(macros.defined, macros_tested_in(code),
                              std::inserter(macros.fixed, macros.fixed.end()));
  return macros_[path] = std::move(macros);
}

// The -I flags are not known, so of several files that fit, it takes the one nearest to `home`. "" if none
// does.
std::string ProjectText::resolve(const std::string& from, const std::string& include,
                                 const std::string& home) const {
  const fs::path beside = (fs::path(from).parent_path() / include).lexically_normal();
  if (files_.contains(beside.string())) {
    return beside.string();
  }
  const auto nearness = [&](const std::string& path) {
    return std::pair(std::ranges::mismatch(path, home).in1 - path.begin(), path);
  };
  std::string best;
  const auto [first, last] = paths_.equal_range(beside.filename().string());
  for (const auto& [name, path] : std::ranges::subrange(first, last)) {
    if (("/" + path).ends_with("/" + replace_all(include, "../", "")) && nearness(path) > nearness(best)) {
      best = path;
    }
  }
  return best;
}

Edges ProjectText::includes_near(const std::string& home) const {
  Edges includes;
  for (const auto& [path, file] : files_) {
    for (const std::string& include : file.includes) {
      if (const std::string found = resolve(path, include, home); !found.empty()) {
        includes.emplace(path, found);
      }
    }
  }
  return includes;
}

Habits ProjectText::habits_around(const Kernel& kernel) const {
  const Edges includes = includes_near(kernel.file);
  const std::set<std::string> together = compiled_with(kernel, includes);
  Edges decides;
  Habits all{.settable = macros_defined_in(kernel.source)};
  for (const auto& [path, file] : files_) {
    const Habits& own = file.habits;
    all.captures_graphs |= own.captures_graphs;
    all.sets_carveouts |= own.sets_carveouts;
    std::ranges::copy(own.attribute_calls, std::back_inserter(all.attribute_calls));
    std::ranges::copy(own.cache_calls, std::back_inserter(all.cache_calls));
    if (!together.contains(path)) {
      continue;
    }
    all.builds_with_hip |= own.builds_with_hip;
    const Macros& macros = macros_of(path);
    all.names.insert(macros.names.begin(), macros.names.end());
    decides.insert(macros.decides.begin(), macros.decides.end());
    all.alternatives.insert(macros.habits.alternatives.begin(), macros.habits.alternatives.end());
    std::erase_if(all.settable, [&](const std::string& name) { return macros.fixed.contains(name); });
    if (all.stream_macro.empty()) {
      all.stream_macro = macros.habits.stream_macro;
      all.api_macros = macros.habits.api_macros;
    }
  }
  all.by_arch = reached_from({"__CUDA_ARCH__"}, decides);
  for (const LaunchSite& site : kernel.launches) {
    const std::string& file = site.range.file;
    if (all.unseen_macros.contains(file)) {
      continue;
    }
    const std::set<std::string> seen = reached_from({file}, includes);
    std::set<std::string> unseen;
    for (const std::string& path : together) {
      // The file's own macros may come after the launch.
      if (files_.contains(path) && (path == file || !seen.contains(path))) {
        unseen.insert(macros_of(path).defined.begin(), macros_of(path).defined.end());
      }
    }
    all.unseen_macros[file] = reached_from(std::move(unseen), decides);
  }
  return all;
}

StreamType stream_type_in(const Habits& habits, std::string_view file) {
  // A file that uses one of the macros has their header.
  if (!habits.stream_macro.empty() && habits.builds_with_hip &&
      std::ranges::any_of(names_used_in(file),
                          [&](const std::string& name) { return habits.api_macros.contains(name); })) {
    return {habits.stream_macro};
  }
  if (!habits.builds_with_hip) {
    return {};
  }
  return {"LaunchStream",
          "#ifdef __HIPCC__\nusing LaunchStream = hipStream_t;\n#else\nusing LaunchStream = "
          "cudaStream_t;\n#endif\n"};
}

std::set<std::string> cache_configs_of(const Habits& habits, const std::string& kernel) {
  std::set<std::string> configs;
  for (const std::set<std::string>& names : habits.cache_calls) {
    if (!names.contains(kernel)) {
      continue;
    }
    std::set<std::string> found;
    for (const std::string& name : names) {
      if (const std::size_t at = name.find("FuncCachePrefer"); at != name.npos) {
        found.insert("cuda" + name.substr(at));
      }
    }
    configs.merge(found.empty() ? std::set<std::string>{""} : found);
  }
  return configs;
}

bool sets_clusters_on(const Habits& habits, const std::string& kernel) {
  return std::ranges::any_of(habits.attribute_calls, [&](const std::set<std::string>& names) {
    return names.contains(kernel) && std::ranges::any_of(names, [](const std::string& name) {
             return contains(name, "RequiredCluster");
           });
  });
}

}  // namespace kernhone
