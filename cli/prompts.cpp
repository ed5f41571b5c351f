#include <fmt/core.h>

#include "agent/templates.hpp"
#include "cli/commands.hpp"

namespace kernhone {

int prompts_command(const Arguments& arguments) {
  for (const auto& [name, text] : built_in_templates()) {
    const fs::path file = fs::path(arguments.output) / name;
    const bool is_kept = fs::exists(file);
    if (!is_kept) {
      write_file(file, text);
    }
    fmt::print("{}{}\n", file.string(), is_kept ? ": kept as it is" : "");
  }
  return Exit::done;
}

}  // namespace kernhone
