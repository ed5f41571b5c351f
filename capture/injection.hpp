#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernel/language.hpp"
#include "support/files.hpp"

namespace kernhone {

using Environment = std::map<std::string, std::string>;

// A folder through which kernhone and a library in another process talk, and where that process sees it.
struct Mailbox {
  fs::path here;
  fs::path there;
};

// Each puts its library in the mailbox, and returns what makes a process load it.
Environment watch_build(const Mailbox& mailbox);
Environment record_application(const Mailbox& mailbox, Language platform);

struct Invocation {
  std::string folder;
  std::vector<std::string> words;
};

// The compilers that a watched build ran.
std::vector<Invocation> read_invocations(const Mailbox& mailbox);

}  // namespace kernhone
