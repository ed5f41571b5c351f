#include "support/children.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "support/error.hpp"

namespace kernhone {
namespace {

using Table = std::array<std::atomic<pid_t>, 512>;

Table own_table;
// A Janitor moves it to memory that both processes see.
Table* children = &own_table;
std::atomic<bool> is_stopping;

void exchange(pid_t from, pid_t to) {
  for (std::atomic<pid_t>& slot : *children) {
    if (pid_t expected = from; slot.compare_exchange_strong(expected, to)) {
      return;
    }
  }
}

void wait_if_stopping() {
  while (is_stopping) {
    pause();
  }
}

[[noreturn]] void keep_watch(int lifeline, const fs::path& temporary) {
  // A signal to the whole job must leave it to do its work, and whoever reads our output must not wait for
  // it.
  setpgid(0, 0);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) {
    std::signal(signal, SIG_IGN);
  }
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    close(stream);
  }
  char nothing = 0;
  TEMP_FAILURE_RETRY(read(lifeline, &nothing, 1));
  stop_children();
  // A child that has just been killed may still add a file.
  std::error_code fault;
  for (int tries = 0; tries < 10 && (fs::remove_all(temporary, fault), fault); ++tries) {
    usleep(10'000);
  }
  _exit(0);
}

}  // namespace

void note_child(pid_t child) {
  exchange(0, child);
  if (is_stopping) {
    kill(-child, SIGKILL);
  }
}

void forget_child(pid_t child) {
  wait_if_stopping();
  exchange(child, 0);
}

void stop_children() {
  is_stopping = true;
  for (const std::atomic<pid_t>& slot : *children) {
    if (const pid_t child = slot; child != 0) {
      kill(-child, SIGKILL);
    }
  }
}

Janitor::Janitor() {
  unsetenv(temporary_variable);
  try {
    temporary_.emplace();
  } catch (const std::exception&) {
    // Whatever needs a temporary folder will say so.
    return;
  }
  void* shared = mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::array<int, 2> ends{};
  if (shared == MAP_FAILED || pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error("cannot start a process: there is no memory or no file descriptor left");
  }
  children = new (shared) Table();
  setenv(temporary_variable, temporary_->path().c_str(), 1);
  process_ = fork();
  if (process_ == 0) {
    close(ends[1]);
    keep_watch(ends[0], temporary_->path());
  }
  close(ends[0]);
  lifeline_ = ends[1];
}

Janitor::~Janitor() {
  if (process_ > 0) {
    close(lifeline_);
    TEMP_FAILURE_RETRY(waitpid(process_, nullptr, 0));
  }
}

}  // namespace kernhone
