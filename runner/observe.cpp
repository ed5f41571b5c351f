#include "runner/observe.hpp"

namespace kernhone {
namespace {

constexpr double run_time_limit = 20;

// The original, or a variant with its plan.
class Subject {
 public:
  Subject(const Court& court, const Question& question)
      : court_(court), index_(question.workload), workload_(court.job.mep.workloads.at(index_)) {
    if (!question.variant.empty()) {
      variant_ = parse_variant(question.variant);
      plan_.emplace(court.job.mep.kernel, variant_, question.config, workload_, court.device.info());
      loaded_ = court.device.load(question.binaries.at(workload_.instance));
    }
  }

  Reading time() const {
    if (!court_.cases.prepare(index_)) {
      return {};
    }
    Stopwatch& stopwatch = court_.stopwatch;
    const std::optional<double> seconds =
        plan_ ? stopwatch.variant_seconds(index_, *plan_, module()) : stopwatch.original_seconds(index_);
    if (!seconds) {
      return {};
    }
    return {.launches = described(bind(stopwatch.arena(index_))),
            .seconds = *seconds,
            .idle_seconds = court_.device.idle_seconds()};
  }

  Reading run_once() const {
    Supervised& device = court_.device;
    const auto contents = [&](std::size_t i) {
      return court_.snapshots.read(workload_.allocations[i].before, workload_.allocations[i].size);
    };
    const auto turn = device.take_turn();
    Arena arena(device, workload_, contents, Arena::Layout::tight);
    arena.restore(module());
    const Plan::Ready ready = bind(arena);
    device.begin({variant_step, run_time_limit});
    Execution run = device.run(ready.launches, {.purpose = device.observes() ? RunOptions::Purpose::time
                                                                             : RunOptions::Purpose::result,
                                                .buffers = ready.buffers,
                                                .finds_demand = !plan_});
    if (run.status != Execution::Status::ok) {
      return {};
    }
    if (run.demand) {
      drop_repeats(*run.demand);
    }
    return {described(ready), run.seconds, device.observes() ? device.idle_seconds() : 0, run.counts,
            run.demand};
  }

 private:
  const Module& module() const { return loaded_ ? *loaded_ : court_.cases.original(workload_); }

  Plan::Ready bind(const Arena& arena) const {
    if (plan_) {
      return plan_->bind(court_.device, module(), arena);
    }
    return {.launches = {court_.cases.original_launch(arena, workload_.geometry)},
            .buffers = arena.buffers()};
  }

  std::vector<ObservedLaunch> described(const Plan::Ready& ready) const {
    std::vector<ObservedLaunch> launches;
    launches.reserve(ready.launches.size());
    for (const Launch& launch : ready.launches) {
      launches.push_back({launch.geometry, module().resources(launch.entry)});
    }
    return launches;
  }

  // Threads along an axis that the kernel never reads only repeat each other's arithmetic.
  void drop_repeats(Demand& demand) const {
    const auto threads = [](const Geometry& geometry) {
      return static_cast<double>(geometry.grid.volume()) * static_cast<double>(geometry.block.volume());
    };
    const double share = threads(court_.cases.reference_geometry(workload_)) / threads(workload_.geometry);
    for (Operations* operations : {&demand.singles, &demand.doubles}) {
      *operations = {operations->additions * share, operations->multiplications * share};
    }
  }

  const Court& court_;
  std::size_t index_;
  const Workload& workload_;
  Variant variant_;
  std::optional<Plan> plan_;
  std::unique_ptr<Module> loaded_;
};

}  // namespace

Reading observe(const Court& court, const Question& question) {
  try {
    const Subject subject(court, question);
    return question.timed && !court.device.observes() ? subject.time() : subject.run_once();
  } catch (const ExpressionError&) {
    return {};
  }
}

}  // namespace kernhone
