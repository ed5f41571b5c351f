#pragma once

#include <stop_token>

#include "jit/cache.hpp"
#include "kernel/trial.hpp"

// Compiling and tuning happen in a worker process. A configuration that faults or hangs there leaves the
// application's context and buffers as they were, and the application never loads a compiler.
namespace kernhone::jit {

struct Job {
  Origin origin;
  std::string key;
  std::string backend;
  std::vector<std::string> caches;
  // With `compiles_for`, it only compiles `setting`, and opens no GPU. Otherwise it tunes.
  std::optional<Identity> compiles_for;
  Setting setting;
  // Its snapshots are files in the job's folder. With none, floating-point data is made up and the rest is 0.
  Workload workload;
  std::size_t configurations = 0;
};

struct Tried {
  Setting setting;
  Outcome outcome = Outcome::passed;
  std::string detail;
  double seconds = 0;
  // A digest of the compiled code, or "".
  std::string binary;
};

Job job_for(const Source& source, const Cache& cache, std::string_view backend);

// Runs the worker in that folder, and again after each configuration that ends it. Throws Error with the
// worker's message.
void run_job(const fs::path& folder, const Job& job,
             const std::map<std::string, std::string>& environment = {}, const std::stop_token& stop = {});

// For the worker.
Job read_job(const fs::path& folder);
void note_trial(const fs::path& folder, const Tried& tried);

// In order. A later note of one setting has taken the place of the earlier.
std::vector<Tried> trials_in(const fs::path& folder);

// Of the device that the worker opened.
void note_identity(const fs::path& folder, const Identity& identity);
Identity identity_in(const fs::path& folder);

}  // namespace kernhone::jit
