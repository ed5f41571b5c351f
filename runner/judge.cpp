#include "runner/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runner/aliasing.hpp"
#include "runner/cleanliness.hpp"
#include "runner/full_size.hpp"
#include "runner/rejection.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Shorter runs than this cost little to time, and one of them may only have been held up by another job.
constexpr double costly_run = 5e-2;

std::vector<std::unique_ptr<Module>> load_all(Device& device, const std::vector<Binary>& binaries) {
  std::vector<std::unique_ptr<Module>> modules;
  modules.reserve(binaries.size());
  for (const Binary& binary : binaries) {
    modules.push_back(binary.ok ? device.load(binary) : nullptr);
  }
  return modules;
}

bool is_cut_down(const Workload& real, const Case& each) {
  return each.workload().arguments != real.arguments || each.workload().geometry != real.geometry;
}

class Hearing {
 public:
  Hearing(const Court& court, const Question& question, Trial& trial)
      : court_(court),
        device_(court.device),
        job_(court.job),
        cases_(court.cases),
        question_(question),
        trial_(trial),
        variant_(parse_variant(question.variant)),
        modules_(load_all(device_, question.binaries)) {}

  void hold() {
    if (question_.depth == Depth::thorough) {
      cases_.scout();
    }
    for (std::size_t i = 0; i < cases_.all().size(); ++i) {
      if (i == job_.mep.workloads.size()) {
        require_it_ran();
        if (question_.timed && is_far_behind()) {
          return;
        }
      }
      if (cases_.all()[i].depth <= question_.depth && cases_.prepare(i)) {
        check(cases_.all()[i]);
      }
    }
    require_it_is_general();
    Evidence& evidence = trial_.evidence;
    if (inspects()) {
      tell_findings(excused_, evidence);
      check_full_sizes();
    }
    if (question_.timed) {
      time();
    }
    evidence.bit_exact = comparison_.bit_exact;
    evidence.largest_error = comparison_.largest_error;
    evidence.tolerance = comparison_.tolerance;
  }

 private:
  bool inspects() const { return question_.depth == Depth::thorough && device_.observes(); }

  Plan plan_for(const Workload& workload) const {
    return {job_.mep.kernel, variant_, question_.config, workload, device_.info()};
  }

  // Returns whether the case counts.
  bool compare(Case& each, const Module& module, const std::string& when) {
    if (const auto overrun = each.arena->overrun()) {
      throw Rejection{Outcome::fault, fmt::format("{} (on {})", *overrun, each.workload().name)};
    }
    const Comparison comparison = each.precedents.compare(device_, *each.arena, *each.reference, module);
    if (!comparison.agrees() && cases_.drop_if_it_races(each)) {
      return false;
    }
    comparison_.add(comparison);
    if (!comparison_.agrees()) {
      throw Rejection{Outcome::wrong_result,
                      fmt::format("{} (on {}{})", comparison_.difference, each.workload().name, when)};
    }
    return true;
  }

  void check(Case& each) {
    const Plan plan = plan_for(each.workload());
    resized_probes_ += each.probe.resized ? 1 : 0;
    if (const auto guard = plan.false_guard()) {
      false_guard_ = *guard;
      return;
    }
    const Module& module = *modules_.at(each.workload().instance);
    std::vector<Finding> allowed = each.original.findings;
    if (inspects() && variant_.plan.empty() &&
        cases_.reference_geometry(each.workload()) != each.workload().geometry) {
      device_.begin({"the original's own launch", cases_.time_limit(each) * 32});
      allowed = cases_.run_original(*each.arena, each.workload().geometry).findings;
    }
    each.arena->restore(module);
    const Plan::Ready ready = plan.bind(device_, module, *each.arena);
    device_.begin({variant_step, cases_.time_limit(each)});
    const Execution run =
        device_.run(ready.launches,
                    {inspects() ? RunOptions::Purpose::inspect : RunOptions::Purpose::result, ready.buffers});
    require_success(run, each.workload().name);
    // A race explains a wrong result, so it is told first; a stray store is explained by one.
    require_clean(each, new_finding(run.findings, allowed));
    std::ranges::copy(run.findings, std::back_inserter(excused_));
    if (!compare(each, module, "")) {
      --resized_probes_;
      return;
    }
    if (inspects()) {
      require_clean(each, stray_access(each, job_.mep.kernel, plan, run));
    }
    if (each.is_real() && !question_.restrictions.empty()) {
      device_.begin({variant_step, cases_.time_limit(each)});
      require_clean(each, false_restriction(device_, each, job_.mep.kernel, variant_, ready,
                                            question_.restrictions.at(each.workload().instance)));
      real_runs_[each.source] = run;
    }
    count(each, plan, run);
  }

  static void require_clean(const Case& each, const std::optional<std::string>& fault) {
    if (fault) {
      throw Rejection{Outcome::unclean, fmt::format("{} (on {})", *fault, each.workload().name)};
    }
  }

  void check_full_sizes() {
    Evidence& evidence = trial_.evidence;
    double budget = full_size_accesses;
    for (std::size_t i = 0; i < job_.mep.workloads.size(); ++i) {
      const Workload& real = job_.mep.workloads[i];
      const Plan plan = plan_for(real);
      if (!is_cut_down(real, cases_.all()[i]) || plan.false_guard()) {
        continue;
      }
      const std::string& small = cases_.all()[i].workload().name;
      // A question that is not timed follows a GPU's, which ran the real sizes.
      if (!question_.timed) {
        evidence.checks.push_back(fmt::format("the emulator's checks start from this workload: {}", small));
        continue;
      }
      const std::optional<Comparison> comparison =
          real.launches > 0
              ? check_full_size(court_, i, plan, *modules_.at(real.instance), real_runs_[i], budget)
              : std::nullopt;
      if (comparison) {
        comparison_.add(*comparison);
        evidence.checks.push_back(fmt::format(
            "results at full size; the emulator's other checks start from this workload: {}", small));
      } else {
        evidence.checks_missing.push_back(fmt::format(
            "results at full size, which the estimate is for: the checks start from this workload: {}",
            small));
      }
    }
  }

  void count(const Case& each, const Plan& plan, const Execution& run) {
    Evidence& evidence = trial_.evidence;
    if (each.is_real()) {
      ++evidence.workloads;
      original_seconds_ += each.workload().launches * each.original.seconds;
      variant_seconds_ += each.workload().launches * run.seconds;
      launches_ += each.workload().launches;
    } else {
      evidence.probes.push_back(each.workload().name);
      resized_runs_ += each.probe.resized ? 1 : 0;
    }
    if (each.reference->telling() > 0 && telling_runs_++ == 0) {
      evidence.notes = overlap_assumptions(each, plan);
    }
  }

  void require_it_ran() const {
    const auto runs = [&](const Workload& workload) {
      return workload.launches > 0 && !plan_for(workload).false_guard();
    };
    if (std::ranges::none_of(job_.mep.workloads, runs)) {
      throw Rejection{Outcome::never_ran,
                      fmt::format("its guard `{}` is false on every real workload",
                                  plan_for(job_.mep.workloads[0]).false_guard().value_or(false_guard_))};
    }
  }

  void require_it_is_general() const {
    if (question_.depth != Depth::thorough) {
      return;
    }
    if (telling_runs_ == 0) {
      throw Rejection{
          Outcome::never_ran,
          fmt::format("its guard `{}` is false wherever a wrong result could show", false_guard_)};
    }
    if (resized_probes_ > 0 && resized_runs_ == 0) {
      throw Rejection{Outcome::never_ran,
                      fmt::format("its guard `{}` pins the problem size: it is false at each of the {} "
                                  "other sizes that were tried",
                                  false_guard_, resized_probes_)};
    }
  }

  // A long run's first time is enough to show that it cannot win, and then nothing more is spent on it.
  bool is_far_behind() {
    if (!device_.info().measured || variant_seconds_ < costly_run * launches_ ||
        2 * original_seconds_ >= question_.rival * variant_seconds_) {
      return false;
    }
    trial_.timing = {.original = original_seconds_ / launches_,
                     .variant = variant_seconds_ / launches_,
                     .high = question_.rival,
                     .samples = 1};
    trial_.evidence.bit_exact = false;
    return true;
  }

  void time() {
    const std::vector<Workload>& workloads = job_.mep.workloads;
    std::deque<Plan> all_plans;
    std::vector<const Plan*> plans;
    std::vector<const Module*> modules;
    for (const Workload& workload : workloads) {
      plans.push_back(all_plans.emplace_back(plan_for(workload)).false_guard() ? nullptr : &all_plans.back());
      modules.push_back(modules_.at(workload.instance).get());
    }
    const Stopwatch::Result result = court_.stopwatch.compare(
        plans, modules, question_.rival, question_.depth != Depth::quick, question_.depth == Depth::final);
    require_success(result.failure.value_or(Execution{}), "a timed run");
    trial_.timing = result.timing;
    trial_.counts = result.counts;
    if (device_.info().measured) {
      check_timed_runs(plans);
    }
  }

  void check_timed_runs(const std::vector<const Plan*>& plans) {
    double least = 0;
    double launches = 0;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      Case& each = cases_.all()[i];
      launches += each.workload().launches;
      if (plans[i] == nullptr || each.workload().launches == 0) {
        continue;
      }
      const Module& module = *modules_.at(each.workload().instance);
      each.arena->restore(module);
      const Plan::Ready ready = plans[i]->bind(device_, module, *each.arena);
      device_.begin({variant_step, cases_.time_limit(each)});
      require_success(device_.run(ready.launches, {RunOptions::Purpose::time, ready.buffers}), "a timed run");
      compare(each, module, ", in a timed run");
      least += each.workload().launches * least_seconds(court_.stopwatch.changed_bytes(i), device_.info());
    }
    // If the original beats the bound too, it is the device's figures that are wrong.
    if (trial_.timing.variant * launches < least && trial_.timing.original * launches >= least) {
      throw Rejection{Outcome::wrong_result, "its time is less than the device needs to store the result"};
    }
  }

  const Court& court_;
  Supervised& device_;
  const Job& job_;
  Cases& cases_;
  const Question& question_;
  Trial& trial_;
  const Variant variant_;
  const std::vector<std::unique_ptr<Module>> modules_;
  Comparison comparison_;
  // The findings that the original has too.
  std::vector<Finding> excused_;
  // By workload, with Depth::thorough.
  std::map<std::size_t, Execution> real_runs_;
  std::string false_guard_;
  int resized_probes_ = 0;
  int resized_runs_ = 0;
  int telling_runs_ = 0;
  double launches_ = 0;
  double original_seconds_ = 0;
  double variant_seconds_ = 0;
};

}  // namespace

Trial judge(const Court& court, const Question& question) {
  Trial trial{.config = question.config};
  try {
    Hearing(court, question, trial).hold();
  } catch (const Rejection& rejection) {
    trial = {.config = question.config, .outcome = rejection.outcome, .detail = rejection.detail};
  } catch (const ExpressionError& error) {
    trial = {.config = question.config, .outcome = Outcome::bad_launch, .detail = error.what()};
  }
  return trial;
}

void exercise(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases,
              const Question& question) {
  const Variant variant = parse_variant(question.variant);
  const auto modules = load_all(device, question.binaries);
  std::vector<const Case*> chosen = {&cases.all().at(0)};
  for (const Case& each : cases.all()) {
    if (each.probe.resized && !each.probe.stands_in && each.probe.data != Probe::Data::whole_numbers &&
        chosen.size() < 3) {
      chosen.push_back(&each);
    }
  }
  for (const Case* each :
       std::span(chosen).subspan(question.depth == Depth::quick && chosen.size() > 1 ? 1 : 0)) {
    const Workload& workload = each->workload();
    const Plan plan(job.mep.kernel, variant, question.config, workload, device.info());
    if (plan.false_guard()) {
      continue;
    }
    const auto contents = [&](std::size_t i) {
      return snapshots.read(workload.allocations[i].before, workload.allocations[i].size);
    };
    Arena arena(device, workload, contents, Arena::Layout::tight);
    device.begin({variant_step, 60});
    Execution run;
    if (question.kind == Question::Kind::exercise_original) {
      run = cases.run_original(arena, cases.reference_geometry(workload));
    } else {
      arena.restore(*modules.at(workload.instance));
      const Plan::Ready ready = plan.bind(device, *modules.at(workload.instance), arena);
      run = device.run(ready.launches, {.buffers = ready.buffers});
    }
    if (run.status != Execution::Status::ok) {
      return;
    }
  }
}

}  // namespace kernhone
