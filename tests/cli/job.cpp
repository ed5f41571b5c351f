#include "tests/cli/job.hpp"

#include "kernel/toolkit.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {

Json Job::result() const { return json_file("kernhone-run/result.json"); }

Words Job::outcomes() const {
  const Json attempts = result().at("kernels").at(0).at("attempts");
  Words lines;
  for (const Json& attempt : attempts) {
    if (attempt.at("origin") == "model") {
      lines.push_back(attempt.at("id").get<std::string>() + ": " + attempt.at("outcome").get<std::string>());
    }
  }
  return lines;
}

std::string Job::compile_line(const std::string& file) const {
  if (const auto toolkit = find_toolkit()) {
    return shell_line({toolkit->nvcc, "-c", "-o", "/dev/null", file});
  }
  return shell_line({find_program("clang++-22").value_or("clang++"), "-x", "cuda", "-fsyntax-only",
                     "--cuda-device-only", "-nocudainc", "-nocudalib", "-Xclang", "-target-sdk-version=12.8",
                     "-include", source_path("extractor/headers/kernhone_builtins.h"), file});
}

Words Job::prompts() const {
  Words ids;
  for (const auto& [name, text] : files_under(root() / "kernhone-run/exchange")) {
    if (name.ends_with(".prompt.md")) {
      ids.push_back(replace_all(name, ".prompt.md", ""));
    }
  }
  return ids;
}

Words Job::open_prompts() const {
  Words ids = prompts();
  std::erase_if(ids, [this](const std::string& id) {
    return fs::exists(root() / "kernhone-run/exchange" / (id + ".reply.md"));
  });
  return ids;
}

std::string Job::prompt(const std::string& id) const {
  return file("kernhone-run/exchange/" + id + ".prompt.md");
}

void Job::replies(const std::string& id, const std::string& text) const {
  write_file(root() / "kernhone-run/exchange" / (id + ".reply.md"), text);
}

}  // namespace kernhone
