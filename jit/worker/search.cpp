#include "jit/worker/search.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "jit/program.hpp"
#include "jit/worker/bench.hpp"
#include "kernel/turn.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "tuner/tuner.hpp"

namespace kernhone::jit {
namespace {

constexpr std::size_t samples = 7;
// After two samples, one that is this much slower than the best gets no more.
constexpr double hopeless = 1.3;
constexpr std::size_t finalists = 4;
constexpr std::size_t final_samples = 21;
constexpr std::size_t most_seeds = 4;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

// Null where the user has no folder for it.
template <class Lock, class... Arguments>
std::unique_ptr<Lock> try_to_take(const Arguments&... arguments) {
  try {
    return std::make_unique<Lock>(arguments...);
  } catch (const std::exception&) {
    return nullptr;
  }
}

class Search {
 public:
  Search(const Source& source, const Cache& cache, const Job& job, const fs::path& folder, Device& device,
         Runtime& runtime)
      : source_(source),
        cache_(cache),
        job_(job),
        folder_(folder),
        identity_(runtime.identity()),
        bench_(source, job, folder, device, runtime),
        trials_(trials_in(folder)) {}

  Result run(Result result) {
    take_reference();
    TuneOptions options{.budget = job_.configurations,
                        .batch = std::max<std::size_t>(core_count(), 4),
                        .whole_batch = 4 * core_count()};
    for (const Result& near : cache_.nearest(identity_, result.shape)) {
      if (near.setting && options.seeds.size() < most_seeds &&
          std::ranges::count(options.seeds, *near.setting) == 0) {
        options.seeds.push_back(*near.setting);
      }
    }
    tune(
        source_.variant, [&](const Config& config) { return admits(config); },
        [&](std::span<const Config> configs) { return evaluate(configs); }, options);
    choose_among_the_best(result);
    result.budget = trials_.size() >= job_.configurations ? std::optional(job_.configurations) : std::nullopt;
    result.left_out = left_out_;
    return result;
  }

 private:
  bool admits(const Config& config) {
    try {
      const Steps steps(source_, config, identity_.device, job_.workload.arguments);
      const bool holds = steps.obstacle().empty() && steps.holds_for(job_.workload.arguments);
      left_out_ = !holds && steps.obstacle().empty() && !left_out_ ? Setting(config) : left_out_;
      return holds;
    } catch (const ExpressionError&) {
      return false;
    }
  }

  const Tried* known(const Setting& setting) const {
    const auto found = std::ranges::find(trials_, setting, &Tried::setting);
    return found != trials_.end() ? &*found : nullptr;
  }

  void take_reference() {
    const Setting setting = source_.reference();
    const Binary binary = code_for(source_, cache_, identity_, setting);
    try {
      const auto turn = try_to_take<GpuTurn>();
      reference_.emplace(bench_.load(setting, binary));
      bench_.take_reference(*reference_);
      if (known(setting) == nullptr) {
        note_trial(folder_,
                   trials_.emplace_back(Tried{
                       .setting = setting, .seconds = time(*reference_), .binary = digest(binary.image)}));
      }
    } catch (const Failure& failure) {
      throw Error(fmt::format("{} fails, and it is the reference: {}: {}", setting_text(setting),
                              outcome_name(failure.outcome), failure.detail));
    }
  }

  double time(const Bench::Candidate& candidate) {
    std::vector<double> times;
    while (times.size() < samples && (times.size() != 2 || median(times) < hopeless * best_)) {
      times.push_back(bench_.seconds_of(candidate));
    }
    best_ = std::min(best_, median(times));
    return median(times);
  }

  void judge(const Config& config, const Binary& binary) {
    Tried tried{config, Outcome::fault, "it crashed or hung", 0, binary.ok ? digest(binary.image) : ""};
    note_trial(folder_, tried);
    try {
      const auto turn = try_to_take<GpuTurn>();
      const Bench::Candidate candidate = bench_.load(config, binary);
      bench_.check(candidate);
      tried = {config, Outcome::passed, "", time(candidate), tried.binary};
    } catch (const Failure& failure) {
      tried.outcome = failure.outcome;
      tried.detail = failure.detail;
    }
    note_trial(folder_, trials_.emplace_back(tried));
    if (tried.outcome == Outcome::fault) {
      _exit(1);
    }
  }

  std::vector<Trial> evaluate(std::span<const Config> configs) {
    std::vector<Binary> binaries(configs.size());
    parallel_for(configs.size(), [&](std::size_t i) {
      binaries[i] =
          known(configs[i]) == nullptr ? code_for(source_, cache_, identity_, configs[i]) : Binary();
    });
    std::vector<Trial> trials;
    for (std::size_t i = 0; i < configs.size(); ++i) {
      if (known(configs[i]) == nullptr) {
        judge(configs[i], binaries[i]);
      }
      const Tried& tried = *known(configs[i]);
      trials.push_back(
          {.outcome = tried.outcome, .timing = {known(source_.reference())->seconds, tried.seconds}});
    }
    return trials;
  }

  // The least of many short timings is partly luck, so the best few take turns with the reference.
  void choose_among_the_best(Result& result) {
    std::vector<Tried> best;
    std::ranges::copy_if(trials_, std::back_inserter(best), [&](const Tried& tried) {
      return tried.outcome == Outcome::passed && tried.setting != source_.reference();
    });
    std::ranges::stable_sort(best, {}, &Tried::seconds);
    best.resize(std::min(best.size(), finalists));
    std::vector<Bench::Candidate> candidates;
    for (const Tried& tried : best) {
      candidates.push_back(bench_.load(tried.setting, code_for(source_, cache_, identity_, tried.setting)));
    }
    best.push_back({source_.reference()});
    candidates.push_back(std::move(*reference_));
    const auto turn = try_to_take<GpuTurn>();
    std::vector<std::vector<double>> times(candidates.size());
    for (std::size_t i = 0; i < final_samples * candidates.size(); ++i) {
      times[i % candidates.size()].push_back(bench_.seconds_of(candidates[i % candidates.size()]));
    }
    const auto winner = std::ranges::min_element(times, {}, median);
    result.setting = best[winner - times.begin()].setting;
    result.seconds = median(*winner);
    result.reference_seconds = median(times.back());
  }

  const Source& source_;
  const Cache& cache_;
  const Job& job_;
  const fs::path folder_;
  const Identity& identity_;
  Bench bench_;
  std::vector<Tried> trials_;
  Setting left_out_;
  std::optional<Bench::Candidate> reference_;
  double best_ = std::numeric_limits<double>::infinity();
};

}  // namespace

Binary code_for(const Source& source, const Cache& cache, const Identity& identity, const Setting& setting) {
  std::optional<Binary> binary = cache.find_code(identity, setting);
  if (!binary) {
    binary = api_named(identity.device.backend)
                 .backend()
                 .compile(program_of(source, setting, identity.device), identity.device, Compiler::quickest);
    if (binary->ok) {
      cache.store_code(identity, setting, *binary);
    }
  }
  return *binary;
}

void search(const Source& source, const Cache& cache, const Job& job, const fs::path& folder) {
  const Api& api = api_named(job.backend);
  if (const std::optional<std::string> obstacle = api.backend().obstacle()) {
    throw Error(*obstacle);
  }
  const std::unique_ptr<Device> device = api.backend().open({});
  const std::unique_ptr<Runtime> runtime = api.open(nullptr);
  note_identity(folder, runtime->identity());
  const Result wanted = result_for(runtime->identity(), source.shape_of(job.workload.arguments));
  const auto lock = try_to_take<FileLock>(cache.lock_file(wanted));
  if (const std::optional<Result> stored = cache.find(runtime->identity(), wanted.shape);
      !stored || stored->budget.value_or(job.configurations) < job.configurations ||
      was_held_back(*stored, source, device->info(), job.workload.arguments)) {
    try {
      cache.store(Search(source, cache, job, folder, *device, *runtime).run(wanted));
    } catch (const Failure& failure) {
      throw Error("a configuration failed after it had passed: " + failure.detail);
    }
  }
  std::error_code ignored;
  fs::remove(cache.lock_file(wanted), ignored);
}

}  // namespace kernhone::jit
