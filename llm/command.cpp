#include <fmt/core.h>

#include "llm/providers.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {

std::unique_ptr<Model> make_command(const std::string& name, const ModelOptions& options) {
  const auto answer = [name, options](const Request& request) {
    Command command = shell_command(name);
    command.input = whole_prompt(request);
    command.time_limit = options.time_limit;
    const Finished finished = run(command);
    const std::string said = last_lines(trim(finished.errors), 5);
    // The shell's statuses for a program that it cannot execute, and cannot find.
    if (finished.status == 126 || finished.status == 127) {
      throw InputError(
          fmt::format("the model's command cannot be run: {}\n  give --model command:CMD a program that "
                      "reads a prompt on "
                      "stdin and prints its reply",
                      said));
    }
    if (!finished.ok()) {
      return Reply{.error = fmt::format("the model's command {}{}{}", finished.ending(),
                                        said.empty() ? "" : ": ", said)};
    }
    return trim(finished.output).empty() ? Reply{.error = "the model's command printed nothing"}
                                         : Reply{.text = clean_text(finished.output)};
  };
  return concurrent_model(answer, options.concurrency);
}

}  // namespace kernhone
