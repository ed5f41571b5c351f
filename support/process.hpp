#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace kernhone {

// The child sees the folder `from` at the path `at`.
struct Mount {
  fs::path from;
  fs::path at;
  bool is_read_only = false;
};

struct Command {
  std::vector<std::string> words;
  fs::path folder;
  // Added to the inherited environment. A model service's secrets never are: variables that end in _API_KEY,
  // ANTHROPIC_AUTH_TOKEN, ANTHROPIC_CUSTOM_HEADERS, and a base URL with a user or a query.
  std::map<std::string, std::string> environment;
  bool inherit_environment = true;
  std::string input;
  // In seconds; 0 is none. The child's whole process group is killed.
  double time_limit = 0;
  // Made in order, in a mount namespace of the child's own.
  std::vector<Mount> mounts;
  // `run` kills the child's group once this is requested, or once its stdout passes `most_output` bytes (0 is
  // no limit).
  std::stop_token stop;
  std::size_t most_output = 0;
};

struct Finished {
  // 128 plus the signal, if one ended it; 127 if it could not start, and `errors` says why.
  int status = 0;
  int signal = 0;
  bool timed_out = false;
  // The last 64 MiB of stdout and of stderr.
  std::string output;
  std::string errors;
  double seconds = 0;

  bool ok() const { return status == 0; }
  // "exited with status 2", "was ended by signal 11 (Segmentation fault)", "ran past its time limit".
  std::string ending() const;
  // By a signal that a user or a scheduler sends, and no fault raises.
  bool was_ended_from_outside() const;
};

Finished run(const Command& command);

Command shell_command(const std::string& line);

// Whether this system lets a Command have mounts.
bool mounts_allowed();

// Throws Error if a command's output says that a disk is full, and that folder's or TMPDIR's is. That is no
// fault of what the command was given.
void require_room(std::string_view output, const fs::path& folder = {});

// Messages of any size, in both directions, over a stream socket that it owns.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // False if the other end has gone.
  bool send(std::string_view message) const;
  // Whether a message, or the end of the stream, arrives within `seconds`.
  bool ready(double seconds) const;
  std::optional<std::string> receive() const;

 private:
  int socket_;
};

// A child that serves messages until it is destroyed. Its end of the channel is its standard input.
class Server {
 public:
  explicit Server(const Command& command);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  const Channel& channel() const { return *channel_; }
  // Kills it unless it has ended, and says how it ended and what it printed.
  Finished stop();

 private:
  pid_t child_ = 0;
  int output_ = -1;
  std::optional<Channel> channel_;
};

}  // namespace kernhone
