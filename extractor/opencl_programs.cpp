#include "extractor/opencl_programs.hpp"

#include <algorithm>

#include "extractor/file_text.hpp"
#include "kernel/literals.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace kernhone {

std::optional<CompileCommand> opencl_command(const fs::path& root, const OpenClHosts& hosts,
                                             const OpenClBuild& build) {
  // A file's byte-order mark may have been read into the middle of it.
  const std::string source = replace_all(clean_text(build.source), "\xEF\xBB\xBF", "");
  std::optional<CompileCommand> best;
  std::tuple<bool, std::size_t, bool> best_rank;
  const auto consider = [&](const std::string& file, std::string_view bytes,
                            std::optional<std::size_t> literal) {
    const std::string text(trim(clean_text(bytes)));
    const std::size_t at =
        contains(text, "{") || contains(text, "#include") ? source.find(text) : source.npos;
    if (at == source.npos) {
      return;
    }
    // Of equal files, the one that a relative path would reach.
    const std::tuple rank(std::ranges::count(identifiers_in(text), build.kernel) > 0, text.size(),
                          is_within(root / file, build.folder));
    if (!best || rank > best_rank) {
      best_rank = rank;
      best = {build.folder.string(), (root / file).string(), split_words(build.options), source.substr(0, at),
              literal};
    }
  };
  for (const std::string& file : hosts.programs()) {
    consider(file, read_file(root / file), std::nullopt);
  }
  for (const auto& [file, bytes] : hosts.files()) {
    for (const Literal& literal : literals_in(bytes)) {
      consider(file, literal.text, literal.start);
    }
  }
  if (best) {
    best->words.insert(best->words.begin(), opencl_compiler);
    best->words.insert(best->words.end(), {"-I", "."});
  }
  return best;
}

}  // namespace kernhone
