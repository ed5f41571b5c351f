#include <fmt/core.h>

#include <utility>

#include "llm/complaint.hpp"
#include "llm/providers.hpp"
#include "llm/secrets.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The program with which a simple command line starts, or "" where only running the line would tell.
std::string program_of(const std::string& line) {
  const std::string word = line.substr(0, line.find_first_of(" \t\n"));
  const bool simple =
      shell_word(word) == word && !contains(word, "=") && !contains(line, "(") && !contains(line, "||");
  return simple ? word : "";
}

[[noreturn]] void throw_cannot_run(std::string_view why) {
  throw InputError(fmt::format(
      "the model's command cannot be run: {}\n  give --model command:CMD a program that reads a prompt on "
      "stdin and prints its reply",
      why));
}

class CommandModel : public Model {
 public:
  CommandModel(std::string line, double time_limit) : line_(std::move(line)), time_limit_(time_limit) {}

  // Runs no part of the line, since that may cost a call of the model.
  void check() override {
    if (const Finished parsed = run({.words = {"/bin/sh", "-n", "-c", line_}}); !parsed.ok()) {
      throw_cannot_run(said_by(parsed));
    }
    const std::string program = program_of(line_);
    const std::string test = contains(program, "/") ? "test -f {0} && test -x {0}" : "command -v -- {0}";
    if (!program.empty() && !run(shell_command(replace_all(test, "{0}", program))).ok()) {
      throw_cannot_run(fmt::format("there is no program '{}'", program));
    }
  }

  Reply answer(const Request& request, const std::stop_token& stop) override {
    Command command = shell_command(line_);
    command.input = whole_prompt(request);
    command.time_limit = time_limit_;
    command.stop = stop;
    command.most_output = reply_limit;
    const Finished finished = stop.stop_requested() ? Finished{.status = 1} : run(command);
    // The shell's statuses for a program that it cannot execute, and cannot find.
    if (finished.status == 126 || finished.status == 127) {
      throw_cannot_run(said_by(finished));
    }
    Reply reply{.id = request.id, .truncated = finished.output.size() > reply_limit};
    if (finished.ok() || reply.truncated) {
      reply.text = secrets_.hidden_in_reply(clean_text(finished.output)).substr(0, reply_limit);
      reply.error = trim(reply.text).empty() ? "the model's command printed nothing" : "";
    } else if (stop.stop_requested()) {
      reply.error = "it was stopped";
    } else {
      const std::string said = said_by(finished);
      reply.error =
          fmt::format("the model's command {}{}{}", finished.ending(), said.empty() ? "" : ": ", said);
      // A command that wraps a service passes on its words.
      reply.overflowed = complaint_of(400, said).kind == Complaint::Kind::overflow;
    }
    return reply;
  }

 private:
  std::string said_by(const Finished& finished) const {
    return secrets_.hidden_in_message(last_lines(trim(finished.errors), 5)).substr(0, longest_complaint);
  }

  std::string line_;
  double time_limit_;
  Secrets secrets_;
};

}  // namespace

std::unique_ptr<Model> make_command(const std::string& name, const ModelOptions& options) {
  return std::make_unique<CommandModel>(name, options.time_limit);
}

}  // namespace kernhone
