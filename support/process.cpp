#include "support/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "support/children.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

using Clock = std::chrono::steady_clock;

// A command that fails may remove what it had written, so a disk that was full can have this much free.
constexpr std::uintmax_t least_room = std::uintmax_t{256} << 20;
constexpr std::size_t output_limit = std::size_t{64} << 20;

int checked(int result, const char* what) {
  if (result < 0) {
    throw Error(fmt::format("cannot start a process: {}: {}", what, std::strerror(errno)));
  }
  return result;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count <= 0) {
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

bool write_control(const char* path, std::string_view text) {
  return write_all(open(path, O_WRONLY | O_CLOEXEC), text);
}

[[noreturn]] void give_up(std::string_view what, std::string_view subject) {
  const char* cause = std::strerror(errno);
  for (const std::string_view part : {what, subject, {": "}, {cause}, {"\n"}}) {
    write_all(STDERR_FILENO, part);
  }
  _exit(127);
}

bool is_secret(std::string_view name, std::string_view entry) {
  if (name == "OPENAI_BASE_URL" || name == "ANTHROPIC_BASE_URL") {
    return entry.find_first_of("@?") != std::string_view::npos;
  }
  return name.ends_with("_API_KEY") || name == "ANTHROPIC_AUTH_TOKEN" || name == "ANTHROPIC_CUSTOM_HEADERS";
}

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; command.inherit_environment && *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!command.environment.contains(name) && !is_secret(name, *entry)) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : command.environment) {
    entries.push_back(name + "=" + value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// In a user's namespace, a mount must keep the restrictions that it has.
bool make_read_only(const char* place) {
  struct statvfs state{};
  return statvfs(place, &state) == 0 &&
         mount(nullptr, place, nullptr,
               MS_REMOUNT | MS_BIND | MS_RDONLY | (state.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)),
               nullptr) == 0;
}

void make_mounts(const std::vector<Mount>& mounts, std::string_view user_map, std::string_view group_map) {
  const bool entered =
      unshare(CLONE_NEWNS) == 0 ||
      (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_control("/proc/self/setgroups", "deny") &&
       write_control("/proc/self/uid_map", user_map) && write_control("/proc/self/gid_map", group_map));
  if (!entered || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    give_up("cannot make a mount namespace", "");
  }
  for (const Mount& each : mounts) {
    if (mount(each.from.c_str(), each.at.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
        (each.is_read_only && !make_read_only(each.at.c_str()))) {
      give_up("cannot mount on ", each.at.c_str());
    }
  }
}

// Other threads may hold locks at the fork, so all that the child needs is made before it.
pid_t start(const Command& command, const std::array<int, 3>& streams) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_of(command);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(environment);
  const std::string user_map = fmt::format("{0} {0} 1", geteuid());
  const std::string group_map = fmt::format("{0} {0} 1", getegid());

  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "fork");
  if (child != 0) {
    setpgid(child, child);
    note_child(child);
    return child;
  }
  setpgid(0, 0);
  // Until the exec, a handler of ours would act for the whole job.
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
  for (int i = 0; i < 3; ++i) {
    dup2(streams[i], i);
  }
  if (!command.mounts.empty()) {
    make_mounts(command.mounts, user_map, group_map);
  }
  // This follows the thread that forked, which must therefore outlive the child.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) {
    _exit(127);
  }
  if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) {
    give_up("cannot enter ", command.folder.c_str());
  }
  execvpe(argv[0], argv.data(), envp.data());
  give_up("cannot run ", argv[0]);
}

bool has_ended(pid_t child) {
  siginfo_t state{};
  return waitid(P_PID, static_cast<id_t>(child), &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         state.si_pid != 0;
}

// The child is not yet reaped when its group is killed, so the number cannot have been reused.
void reap(pid_t child, Finished& finished) {
  kill(-child, SIGKILL);
  forget_child(child);
  int state = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &state, 0));
  finished.signal = WIFSIGNALED(state) ? WTERMSIG(state) : 0;
  finished.status = WIFSIGNALED(state) ? 128 + finished.signal : WEXITSTATUS(state);
}

// False at the end of the stream.
bool read_some(int descriptor, std::string& text) {
  std::array<char, 65536> chunk;
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, chunk.data(), chunk.size()));
  text.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (text.size() > 2 * output_limit) {
    text.erase(0, text.size() - output_limit);
  }
  return count > 0;
}

}  // namespace

std::string Finished::ending() const {
  if (timed_out) {
    return "ran past its time limit";
  }
  return signal != 0 ? fmt::format("was ended by signal {} ({})", signal, strsignal(signal))
                     : fmt::format("exited with status {}", status);
}

bool Finished::was_ended_from_outside() const {
  return !timed_out && (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
                        signal == SIGUSR1);
}

void require_room(std::string_view output, const fs::path& folder) {
  const auto is_full = [&](const fs::path& place) {
    const int probe = open(place.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    const int fault = probe < 0 ? errno : posix_fallocate(probe, 0, least_room);
    close(probe);
    return fault == ENOSPC || fault == EDQUOT || fs::space(place).available < least_room;
  };
  if (output.find(std::strerror(ENOSPC)) == output.npos &&
      output.find(std::strerror(EDQUOT)) == output.npos) {
    return;
  }
  for (const fs::path& place : {folder, fs::temp_directory_path()}) {
    if (!place.empty() && is_full(place)) {
      throw Error(
          fmt::format("{}: a compiler or a command ran out of disk there\n  make room", place.string()));
    }
  }
}

Finished run(const Command& command) {
  const int input = checked(memfd_create("input", MFD_CLOEXEC), "memfd_create");
  write_all(input, command.input);
  lseek(input, 0, SEEK_SET);
  std::array<int, 2> out{};
  std::array<int, 2> err{};
  checked(pipe2(out.data(), O_CLOEXEC), "pipe");
  checked(pipe2(err.data(), O_CLOEXEC), "pipe");

  Finished finished;
  const Clock::time_point began = Clock::now();
  const pid_t child = start(command, {input, out[1], err[1]});
  for (const int descriptor : {input, out[1], err[1]}) {
    close(descriptor);
  }
  std::array<pollfd, 2> pipes{{{.fd = out[0], .events = POLLIN}, {.fd = err[0], .events = POLLIN}}};
  const auto drain = [&](int milliseconds) {
    const bool any = poll(pipes.data(), pipes.size(), milliseconds) > 0;
    for (std::size_t i = 0; any && i < pipes.size(); ++i) {
      if (pipes[i].revents != 0 && !read_some(pipes[i].fd, i == 0 ? finished.output : finished.errors)) {
        pipes[i].fd = -1;
      }
    }
    return any;
  };
  const auto unwanted = [&] {
    return finished.timed_out || command.stop.stop_requested() ||
           (command.most_output > 0 && finished.output.size() > command.most_output);
  };
  // A daemon that the child leaves behind keeps the pipes open, so their end is not waited for.
  while (!has_ended(child) && !unwanted()) {
    drain(pipes[0].fd < 0 && pipes[1].fd < 0 ? 1 : 20);
    finished.seconds = std::chrono::duration<double>(Clock::now() - began).count();
    finished.timed_out = command.time_limit > 0 && finished.seconds > command.time_limit;
  }
  reap(child, finished);
  for (int round = 0; round < 64 && drain(0); ++round) {}
  close(out[0]);
  close(err[0]);
  return finished;
}

Command shell_command(const std::string& line) { return {.words = {"/bin/sh", "-c", line}}; }

bool mounts_allowed() {
  static const bool allowed = [] {
    const TempFolder folder;
    Command command = shell_command(":");
    command.mounts = {{.from = folder.path(), .at = folder.path()}};
    return run(command).ok();
  }();
  return allowed;
}

Channel::~Channel() { close(socket_); }

bool Channel::send(std::string_view message) const {
  const std::uint64_t size = message.size();
  for (std::string_view bytes :
       {std::string_view(reinterpret_cast<const char*>(&size), sizeof size), message}) {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
      if (count <= 0) {
        return false;
      }
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }
  return true;
}

bool Channel::ready(double seconds) const {
  pollfd watched{.fd = socket_, .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, static_cast<int>(std::min(seconds * 1e3, 2e9)))) > 0;
}

std::optional<std::string> Channel::receive() const {
  const auto fill = [&](char* at, std::size_t size) {
    for (ssize_t count = 0; size > 0; at += count, size -= static_cast<std::size_t>(count)) {
      count = TEMP_FAILURE_RETRY(recv(socket_, at, size, 0));
      if (count <= 0) {
        return false;
      }
    }
    return true;
  };
  std::uint64_t size = 0;
  // A child whose memory has been overwritten can send anything.
  if (!fill(reinterpret_cast<char*>(&size), sizeof size) || size > (std::uint64_t{1} << 30)) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  return fill(message.data(), size) ? std::optional(std::move(message)) : std::nullopt;
}

Server::Server(const Command& command)
    : output_(checked(memfd_create("output", MFD_CLOEXEC), "memfd_create")) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  channel_.emplace(ends[0]);
  child_ = start(command, {ends[1], output_, output_});
  close(ends[1]);
}

Server::~Server() {
  stop();
  close(output_);
}

Finished Server::stop() {
  Finished finished;
  if (child_ != 0) {
    reap(std::exchange(child_, 0), finished);
    lseek(output_, std::max<off_t>(0, lseek(output_, 0, SEEK_END) - 65536), SEEK_SET);
    read_some(output_, finished.errors);
  }
  return finished;
}

}  // namespace kernhone
