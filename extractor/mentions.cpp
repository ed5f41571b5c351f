#include "extractor/mentions.hpp"

#include <algorithm>
#include <array>

#include "extractor/file_text.hpp"
#include "extractor/options.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

bool is_installed_header(const fs::path& name) {
  const std::array<fs::path, 4> folders = {"/usr/include", resource_folder() / "hip",
                                           resource_folder() / "cuda", resource_folder() / "clang/include"};
  return !name.has_extension() ||
         std::ranges::any_of(folders, [&](const fs::path& folder) { return is_file(folder / name); });
}

}  // namespace

const std::vector<Mentions::Include>& Mentions::includes_in(const fs::path& file) {
  const auto [entry, is_new] = includes_.try_emplace(file);
  const std::string text = is_new ? clean_text(read_file(file)) : "";
  for (const Token& token : tokenize(text)) {
    const std::size_t open = directive_name(token) == "include" ? token.text.find_first_of("<\"") : text.npos;
    if (open != text.npos) {
      const std::size_t close = token.text.find_first_of(">\"", open + 1);
      entry->second.push_back(
          {std::string(token.text.substr(open + 1, close - open - 1)), token.text[open] == '"'});
    }
  }
  return entry->second;
}

std::set<fs::path> Mentions::walk(const CompileCommand& command, const Search& search) {
  const CompileOptions options = read_options(command.folder, command.words);
  std::vector<std::string> folders = options.include_folders;
  folders.insert(folders.end(), options.system_folders.begin(), options.system_folders.end());
  std::erase_if(folders, [](const std::string& folder) {
    return fs::exists(folder + "/cuda_runtime.h") || fs::exists(folder + "/hip/hip_runtime.h");
  });
  std::vector<fs::path> pending(options.forced_includes.begin(), options.forced_includes.end());
  pending.emplace_back(command.file);
  const auto add = [&](const fs::path& path) { return is_file(path) && (pending.push_back(path), true); };
  std::set<fs::path> seen;
  while (!pending.empty()) {
    const fs::path path = pending.back();
    pending.pop_back();
    if (!is_file(path) || !seen.insert(fs::canonical(path)).second) {
      continue;
    }
    for (const auto& [name, is_quoted] : includes_in(fs::canonical(path))) {
      bool found = is_quoted && add(path.parent_path() / name);
      for (const std::string& folder : folders) {
        found |= add(fs::path(folder) / name);
      }
      if (const std::string folder = found || !search ? "" : search(path, name); !folder.empty()) {
        add(fs::path(folders.emplace_back(folder)) / name);
      }
    }
  }
  return seen;
}

std::set<fs::path> Mentions::files_of(const CompileCommand& command) { return walk(command, {}); }

std::vector<std::string> Mentions::missing_folders(const CompileCommand& command, const fs::path& top) {
  std::vector<std::string> missing;
  walk(command, [&](const fs::path& includer, const std::string& name) -> std::string {
    for (fs::path above = includer.lexically_normal().parent_path();
         is_within(above, top) && above.has_relative_path(); above = above.parent_path()) {
      for (const fs::path& folder : {above, above / "include"}) {
        if (is_file(folder / name) && !is_installed_header(name)) {
          return missing.emplace_back(folder);
        }
      }
    }
    return "";
  });
  return missing;
}

bool Mentions::any(const fs::path& file, const std::vector<std::string>& words) {
  const auto [entry, is_new] = words_.try_emplace(file);
  std::set<std::string>& known = entry->second;
  if (is_new) {
    const std::string text = clean_text(read_file(file));
    std::ranges::move(identifiers_in(text), std::inserter(known, known.end()));
    if (contains(text, "##")) {
      known.insert("##");
    }
  }
  return std::ranges::any_of(words, [&](const std::string& word) { return known.contains(word); });
}

bool Mentions::any(const CompileCommand& command, const std::vector<std::string>& words) {
  const std::string macros = join(read_options(command.folder, command.words).macros, " ");
  return std::ranges::any_of(words, [&](const std::string& word) { return contains(macros, word); }) ||
         std::ranges::any_of(files_of(command), [&](const fs::path& file) { return any(file, words); });
}

}  // namespace kernhone
