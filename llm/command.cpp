#include <fmt/core.h>

#include <utility>

#include "llm/providers.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

class CommandModel : public Model {
 public:
  CommandModel(std::string line, double time_limit) : line_(std::move(line)), time_limit_(time_limit) {}

  Reply answer(const Request& request, const std::stop_token& stop) override {
    Command command = shell_command(line_);
    command.input = whole_prompt(request);
    command.time_limit = time_limit_;
    command.stop = stop;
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
    Reply reply{.id = request.id};
    if (!finished.ok()) {
      reply.error =
          fmt::format("the model's command {}{}{}", finished.ending(), said.empty() ? "" : ": ", said);
    } else if (trim(finished.output).empty()) {
      reply.error = "the model's command printed nothing";
    } else {
      reply.text = clean_text(finished.output);
    }
    return reply;
  }

 private:
  std::string line_;
  double time_limit_;
};

}  // namespace

std::unique_ptr<Model> make_command(const std::string& name, const ModelOptions& options) {
  return std::make_unique<CommandModel>(name, options.time_limit);
}

}  // namespace kernhone
