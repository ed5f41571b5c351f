#include "jit/job.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "kernel/json.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone::jit {

KERNHONE_JSON_DEFINE(Origin, file, compiler_options, instance)
KERNHONE_JSON_DEFINE(Identity, device, driver, compiler)
KERNHONE_JSON_DEFINE(Job, origin, key, backend, caches, compiles_for, setting, workload, configurations)
KERNHONE_JSON_DEFINE(Tried, setting, outcome, detail, seconds, binary)

namespace {

// This code is in lib/libkernhone_jit.so or in bin/kernhone.
fs::path worker_program() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&read_job), &self);
  const fs::path file = contains(self.dli_fname, "libkernhone_jit") ? self.dli_fname : kernhone_program();
  return fs::weakly_canonical(fs::absolute(file)).parent_path().parent_path() / "bin/kernhone-jit";
}

// Before the application can change its folder, as the library's path may be relative.
const fs::path worker = worker_program();

}  // namespace

Job job_for(const Source& source, const Cache& cache, std::string_view backend) {
  return {source.origin, source.key, std::string(backend), {cache.folders().begin(), cache.folders().end()}};
}

void run_job(const fs::path& folder, const Job& job, const std::map<std::string, std::string>& environment,
             const std::stop_token& stop) {
  write_file(folder / "job", pack(job));
  const auto progress = [&] {
    return std::pair(trials_in(folder).size(), std::distance(fs::directory_iterator(folder), {}));
  };
  for (auto before = progress();; before = progress()) {
    const Finished finished = run({.words = {worker, folder}, .environment = environment, .stop = stop});
    // An application that reaps all its children leaves no exit status to go by.
    if (fs::exists(folder / "done")) {
      return;
    }
    if (fs::exists(folder / "failure")) {
      throw Error(read_file(folder / "failure"));
    }
    if (stop.stop_requested() || progress() == before) {
      throw Error(fmt::format("{} {}\n{}", worker.string(), finished.ending(),
                              indent(last_lines(finished.errors, 5), "  ")));
    }
  }
}

Job read_job(const fs::path& folder) { return unpack(read_file(folder / "job")).get<Job>(); }

void note_trial(const fs::path& folder, const Tried& tried) {
  std::ofstream(folder / "trials", std::ios::app)
      << Json(tried).dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

std::vector<Tried> trials_in(const fs::path& folder) {
  std::vector<Tried> trials;
  std::ifstream lines(folder / "trials");
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    auto tried = Json::parse(line).get<Tried>();
    const auto earlier = std::ranges::find(trials, tried.setting, &Tried::setting);
    (earlier != trials.end() ? *earlier : trials.emplace_back()) = std::move(tried);
  }
  return trials;
}

void note_identity(const fs::path& folder, const Identity& identity) {
  write_file(folder / "identity", pack(identity));
}

Identity identity_in(const fs::path& folder) {
  return unpack(read_file(folder / "identity")).get<Identity>();
}

}  // namespace kernhone::jit
