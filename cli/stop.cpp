#include "cli/stop.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "agent/task.hpp"
#include "cli/commands.hpp"
#include "report/report.hpp"
#include "support/children.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::array signals = {SIGINT, SIGTERM, SIGUSR1, SIGHUP, SIGALRM};

// Both are set before `is_guarded` is, and never change.
std::string program;
std::string guarded_run;
std::atomic<bool> is_guarded;

void end_by(int signal) {
  sigset_t all;
  sigfillset(&all);
  std::signal(signal, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
  std::raise(signal);
}

// What has been learnt is already in the record. The rest cannot be done in a handler, or beside threads that
// go on with the search, so the process starts afresh to do it.
void stop(int signal) {
  stop_children();
  if (is_guarded) {
    const std::array<char, 3> number = {static_cast<char>('0' + signal / 10),
                                        static_cast<char>('0' + signal % 10)};
    execl(program.c_str(), program.c_str(), "stopped", number.data(), guarded_run.c_str(), nullptr);
  }
  end_by(signal);
}

}  // namespace

void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = stop;
  sigfillset(&action.sa_mask);
  for (const int signal : signals) {
    // Under nohup, the end of the terminal is not the end of the run.
    if (std::signal(signal, SIG_IGN) != SIG_IGN || signal != SIGHUP) {
      sigaction(signal, &action, nullptr);
    }
  }
}

void guard_run(const fs::path& folder, double time_limit) {
  program = kernhone_program();
  guarded_run = folder;
  is_guarded = true;
  alarm(static_cast<unsigned>(std::min(time_limit, 1e9)));
}

std::string resume_text(const fs::path& folder) {
  return fmt::format("`kernhone resume {}`", shell_word(fs::proximate(folder).string()));
}

int stopped_command(int signal, const fs::path& folder) {
  alarm(0);
  std::string text = isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "";
  try {
    Run run(folder, [](const std::string&) {});
    if (fs::exists(tasks_folder(run))) {
      PatternStore patterns;
      gather_leftovers(run, patterns, false);
    }
    write_reports(run.record, run.folder);
  } catch (const std::exception& error) {
    text += printable(error.what()) + "\n";
  }
  text += fmt::format("{}, and what was found is saved\n  go on with {}\n",
                      signal == SIGALRM ? "the time limit was reached"
                                        : fmt::format("stopped by a signal ({})", strsignal(signal)),
                      resume_text(folder));
  // The terminal may be gone.
  std::fputs(text.c_str(), stderr);
  if (signal != SIGALRM) {
    end_by(signal);
  }
  return Exit::waiting;
}

}  // namespace kernhone
