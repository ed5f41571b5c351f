#include "extractor/mentions.hpp"

#include <algorithm>

#include "extractor/file_text.hpp"
#include "extractor/options.hpp"
#include "support/text.hpp"

namespace kernhone {

const Mentions::File& Mentions::file_at(const fs::path& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) {
    return file;
  }
  const std::string text = clean_text(read_file(path));
  for (std::string& name : identifiers_in(text)) {
    file.words.insert(std::move(name));
  }
  if (contains(text, "##")) {
    file.words.insert("##");
  }
  for (const Token& token : tokenize(text)) {
    const std::size_t open = token.text.find_first_of("<\"");
    if (directive_name(token) == "include" && open != std::string_view::npos) {
      file.includes.emplace_back(
          token.text.substr(open + 1, token.text.find_first_of(">\"", open + 1) - open - 1));
    }
  }
  return file;
}

bool Mentions::any(const CompileCommand& command, const std::vector<std::string>& words) {
  const CompileOptions options = read_options(command.folder, command.words);
  const std::string macros = join(options.macros, " ");
  if (std::ranges::any_of(words, [&](const std::string& word) { return contains(macros, word); })) {
    return true;
  }
  std::vector<std::string> folders = options.include_folders;
  folders.insert(folders.end(), options.system_folders.begin(), options.system_folders.end());
  std::erase_if(folders, [](const std::string& folder) { return fs::exists(folder + "/cuda_runtime.h"); });
  std::vector<fs::path> pending(options.forced_includes.begin(), options.forced_includes.end());
  pending.emplace_back(command.file);
  std::set<fs::path> seen;
  while (!pending.empty()) {
    std::error_code unreadable;
    const fs::path path = pending.back();
    pending.pop_back();
    if (!fs::is_regular_file(path, unreadable) || !seen.insert(fs::canonical(path)).second) {
      continue;
    }
    const File& file = file_at(fs::canonical(path));
    if (std::ranges::any_of(words, [&](const std::string& word) { return file.words.contains(word); })) {
      return true;
    }
    for (const std::string& name : file.includes) {
      pending.push_back(path.parent_path() / name);
      for (const std::string& folder : folders) {
        pending.push_back(fs::path(folder) / name);
      }
    }
  }
  return false;
}

}  // namespace kernhone
