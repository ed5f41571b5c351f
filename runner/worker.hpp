#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/protocol.hpp"
#include "support/process.hpp"

namespace kernhone {

// The parent's end of a worker process. A new process takes over whenever one is lost.
class Worker {
 public:
  // `wrapper` goes in front of the worker's command line. `originals` is called for each new process.
  Worker(Job job, std::function<const Originals&(const DeviceInfo&)> originals,
         std::vector<std::string> wrapper = {});
  ~Worker();

  const DeviceInfo& device();
  // A sentence for each protection that this system could not give the process.
  const std::vector<std::string>& unprotected() const { return unprotected_; }
  const Job& job() const { return job_; }

  Baseline baseline(bool timed);
  Trial judge(const Question& question);
  Survey survey();
  Reading observe(const Question& question);
  // For a wrapper that may hang: the longest that the process may be silent between runs.
  void limit_silence(double seconds) { silence_limit_ = seconds; }
  // Ends the process, and returns what it and its wrapper printed. Nothing if it did not get to the end.
  std::optional<std::string> exercise(const Question& question);

 private:
  struct Lost;

  void start();
  Json receive();
  Json ask(const Question& question);

  Job job_;
  std::function<const Originals&(const DeviceInfo&)> originals_;
  std::vector<std::string> wrapper_;
  TempFolder scratch_;
  std::unique_ptr<Server> server_;
  // Between runs a worker may be waiting for its turn on the GPU, behind a whole run of an application.
  double silence_limit_ = 24 * 3600;
  bool has_originals_ = false;
  std::optional<DeviceInfo> device_;
  std::vector<std::string> unprotected_;
};

}  // namespace kernhone
