#include <fmt/core.h>

#include <csignal>

#include "jit/worker/search.hpp"
#include "support/error.hpp"

namespace kernhone::jit {
namespace {

void work(const fs::path& folder) {
  const Job job = read_job(folder);
  const Source source = read_source(job.origin);
  if (source.key != job.key) {
    throw Error(job.origin.file + ": it or a header has changed since it was loaded\n  load it again");
  }
  const Cache cache(source, {job.caches.begin(), job.caches.end()});
  if (!job.compiles_for) {
    search(source, cache, job, folder);
  } else if (const Binary binary = code_for(source, cache, *job.compiles_for, job.setting); !binary.ok) {
    throw Error(
        fmt::format("{}: {} does not compile:\n{}", job.origin.file, setting_text(job.setting), binary.log));
  }
}

}  // namespace
}  // namespace kernhone::jit

int main(int count, char** words) {
  using namespace kernhone;
  if (count != 2 || !fs::exists(fs::path(words[1]) / "job")) {
    fmt::print(
        stderr,
        "The JIT library starts this program by itself. To tune ahead of time, use `kernhone tune`.\n");
    return 2;
  }
  // It ends a launch that hangs, whatever the application does with it.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  std::signal(SIGCHLD, SIG_DFL);
  const fs::path folder = words[1];
  try {
    jit::work(folder);
    write_file(folder / "done", "");
    return 0;
  } catch (const std::exception& error) {
    write_file(folder / "failure", error.what());
    return 1;
  }
}
