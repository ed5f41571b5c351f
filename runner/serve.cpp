#include "runner/serve.hpp"

#include <malloc.h>
#include <unistd.h>

#include <limits>

#include "runner/baseline.hpp"
#include "runner/judge.hpp"
#include "runner/observe.hpp"
#include "runner/survey.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/process.hpp"

namespace kernhone {
namespace {

void send(const Channel& channel, const char* kind, const Json& value) {
  channel.send(pack({{kind, value}}));
}

std::unique_ptr<Device> open_device(const Backend& backend, const DeviceOptions& options) {
  // Making a context runs work on the GPU too.
  const auto turn = backend.confine == nullptr ? std::make_unique<GpuTurn>(GpuTurn::Kind::shared) : nullptr;
  return backend.open(options);
}

// Each probe copies whole buffers to the host, and mapping fresh pages for them took half of a check's time.
void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
}

void serve(const Channel& channel) {
  const auto job = unpack(channel.receive().value()).get<Job>();
  const Backend& backend = backend_named(job.backend);
  if (backend.confine == nullptr) {
    keep_freed_memory();
  }
  Supervised device(open_device(backend, job.device), job.mep.workloads,
                    [&](const Step& step) { send(channel, "step", step); });
  const auto mapping = map_addresses(device, job.mep.workloads);
  Snapshots snapshots(job.mep.snapshots, job.mep.workloads);
  const std::vector<std::string> unprotected =
      backend.confine != nullptr ? backend.confine(job.device) : std::vector<std::string>();
  send(channel, "answer", {{"device", device.info()}, {"unprotected", unprotected}});

  const auto message = channel.receive();
  if (!message) {
    return;
  }
  const auto originals = unpack(*message).get<Originals>();
  Cases cases(device, job, snapshots, originals);
  Stopwatch stopwatch(device, job, snapshots, cases);
  for (auto next = channel.receive(); next && !next->empty(); next = channel.receive()) {
    const auto question = unpack(*next).get<Question>();
    if (question.kind == Question::Kind::baseline) {
      Baseline baseline = study_original(device, job, snapshots, cases);
      if (baseline.obstacle.empty() && question.timed) {
        const Stopwatch::Result result = stopwatch.time_original();
        baseline.seconds = result.timing.original;
        baseline.counts = result.counts;
      }
      send(channel, "answer", baseline);
    } else if (question.kind == Question::Kind::judge) {
      send(channel, "answer", judge({device, job, snapshots, originals, cases, stopwatch}, question));
    } else if (question.kind == Question::Kind::survey) {
      const Workload& workload = job.mep.workloads.at(0);
      device.begin({variant_step, 30});
      send(channel, "answer",
           Surveyed(device, job.mep.kernel, workload, cases.original(workload), snapshots)
               .survey(workload, true));
    } else if (question.kind == Question::Kind::observe) {
      send(channel, "answer", observe({device, job, snapshots, originals, cases, stopwatch}, question));
    } else {
      exercise(device, job, snapshots, cases, question);
      send(channel, "answer", true);
    }
  }
}

}  // namespace

int serve_questions() {
  const Channel channel(STDIN_FILENO);
  try {
    serve(channel);
    return 0;
  } catch (const FailedStep& step) {
    send(channel, "failed_step", step.name);
  } catch (const AddressesTaken&) {
    send(channel, "addresses_taken", true);
  } catch (const InputError& error) {
    send(channel, "input_error", error.what());
  } catch (const std::exception& error) {
    send(channel, "error", error.what());
  }
  return 1;
}

int serve_compilation() {
  // Freed memory is kept, or NVRTC faults some 2,000 pages in again for each program.
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  const Channel channel(STDIN_FILENO);
  while (const auto message = channel.receive()) {
    try {
      const auto [backend, program, device, compiler] = unpack(*message).get<Compilation>();
      send(channel, "answer", backend_named(backend).compile(program, device, compiler));
    } catch (const std::exception& error) {
      send(channel, "error", error.what());
    }
  }
  return 0;
}

}  // namespace kernhone
