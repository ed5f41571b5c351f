#include "report/report.hpp"

#include <fmt/core.h>

#include "agent/subset.hpp"
#include "cli/commands.hpp"
#include "support/text.hpp"

namespace kernhone {

int report_command(const Arguments& arguments) {
  const Record record = Record::open(arguments.run);
  std::optional<Run> run;
  if (!arguments.only.empty()) {
    require_subset(run.emplace(arguments.run, show_progress), arguments.only);
  }
  restore_series(arguments.run);
  write_reports(record, arguments.run);
  std::string text = summary_text(record.state(), arguments.run);
  if (run) {
    write_subset(*run, arguments.only);
    text += fmt::format(
        "That series is only for {}, and was not built or checked by itself.\n`kernhone report {}` brings "
        "back "
        "the whole one.\n",
        join(arguments.only, ", "), shell_word(arguments.run));
  }
  fmt::print("{}", printable(text));
  return Exit::done;
}

}  // namespace kernhone
