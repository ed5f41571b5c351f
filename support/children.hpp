#pragma once

#include <sys/types.h>

#include <optional>

#include "support/files.hpp"

// This process's children. Each leads a process group of its own, so that all it starts can be ended with it,
// and so a signal from the terminal does not reach them.
namespace kernhone {

void note_child(pid_t child);
// Before it is reaped, after which its number may be another's. After stop_children it never returns, so that
// no thread takes that child's end for a result.
void forget_child(pid_t child);

// Kills them all, just before this process ends. Safe in a signal handler.
void stop_children();

// A process that waits for this one to end in any way, `kill -9` included. It then kills the children's
// groups and removes the temporary folders. It must be made before any thread or child is.
class Janitor {
 public:
  Janitor();
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

 private:
  std::optional<TempFolder> temporary_;
  pid_t process_ = 0;
  int lifeline_ = -1;
};

}  // namespace kernhone
