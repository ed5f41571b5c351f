#include "agent/includes.hpp"

#include "extractor/file_text.hpp"
#include "extractor/options.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// What stands between the first quotes or angle brackets, or "".
std::string header_name(std::string_view text) {
  const std::size_t open = text.find_first_of("<\"");
  const std::size_t close = open == text.npos ? open : text.find_first_of(">\"", open + 1);
  return close == text.npos ? "" : std::string(text.substr(open + 1, close - open - 1));
}

}  // namespace

const std::vector<std::string>& Includes::names_in(const fs::path& file) {
  const auto [entry, is_new] = names_.try_emplace(file);
  const std::string text = is_new ? clean_text(read_file(file)) : "";
  for (const Token& token : tokenize(text)) {
    const std::string_view directive = directive_name(token);
    const std::string name = header_name(token.text);
    // An #include may name its file through a macro.
    if (directive.starts_with("include") ||
        (directive == "define" && fs::path(name).extension().string().find_first_of("hic") == 1)) {
      entry->second.push_back(name);
    }
  }
  return entry->second;
}

std::set<fs::path> Includes::files_of(const CompileCommand& command) {
  const CompileOptions options = read_options(command.folder, command.words);
  std::vector<std::string> folders = options.include_folders;
  folders.insert(folders.end(), options.system_folders.begin(), options.system_folders.end());
  std::erase_if(folders, [&](const std::string& folder) {
    return !is_within(folder, top_) || fs::exists(folder + "/cuda_runtime.h");
  });
  std::vector<fs::path> pending(options.forced_includes.begin(), options.forced_includes.end());
  pending.emplace_back(command.file);
  const auto look_for = [&](const std::string& name, const fs::path& includer) {
    pending.push_back(includer.parent_path() / name);
    for (const std::string& folder : folders) {
      pending.push_back(fs::path(folder) / name);
    }
  };
  for (const std::string& macro : options.macros) {
    look_for(header_name(macro), command.file);
  }
  std::set<fs::path> files;
  std::set<fs::path> seen;
  while (!pending.empty()) {
    const fs::path path = pending.back();
    pending.pop_back();
    if (std::error_code unreadable; !fs::is_regular_file(path, unreadable)) {
      continue;
    }
    const fs::path file = fs::canonical(path);
    files.insert({path.lexically_normal(), file});
    if (seen.insert(file).second) {
      for (const std::string& name : names_in(file)) {
        look_for(name, path);
      }
    }
  }
  return files;
}

}  // namespace kernhone
