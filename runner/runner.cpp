#include "runner/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "devices/emulator/gpus.hpp"
#include "extractor/rules.hpp"
#include "runner/halves.hpp"
#include "runner/pruning.hpp"
#include "runner/statements.hpp"
#include "runner/widen.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Enough to keep every core busy while one slow compilation is waited for.
constexpr std::size_t compiled_ahead = 256;

// The first line, and the next if that one ends with a colon.
std::string first_sentence(const std::string& message) {
  const std::vector<std::string> lines = lines_of(message);
  return lines.size() > 1 && lines[0].ends_with(':') ? fmt::format("{} {}", lines[0], trim(lines[1]))
                                                     : lines.at(0);
}

// The kernel cannot be built for the device.
class Unfit : public Error {
 public:
  using Error::Error;
};

bool is_launched(const Mep& mep, std::size_t instance) {
  return std::ranges::count(mep.workloads, instance, &Workload::instance) > 0;
}

// One that was never started gives a Binary that is not `ok`.
std::vector<Binary> collect(std::vector<std::future<Binary>>& started) {
  std::vector<Binary> binaries(started.size());
  std::ranges::transform(started, binaries.begin(),
                         [](std::future<Binary>& each) { return each.valid() ? each.get() : Binary(); });
  return binaries;
}

Trial judge_compiled(Worker& worker, const Question& question) {
  const auto failed = std::ranges::find_if(
      question.binaries, [](const Binary& binary) { return !binary.ok && !binary.log.empty(); });
  if (failed != question.binaries.end()) {
    return {.config = question.config,
            .outcome = failed->unsupported ? Outcome::unsupported : Outcome::compile_error,
            .detail = failed->log};
  }
  Trial trial = worker.judge(question);
  for (const Binary& binary : question.binaries) {
    trial.registers = std::max(trial.registers, binary.registers);
    trial.spilled_bytes = std::max(trial.spilled_bytes, binary.spilled_bytes);
  }
  return trial;
}

void make_thorough(const Mep& mep, const Variant& variant, Question& question) {
  question.depth = Depth::thorough;
  question.restrictions.resize(mep.kernel.instances.size());
  for (std::size_t i = 0; i < question.restrictions.size(); ++i) {
    if (is_launched(mep, i)) {
      question.restrictions[i] =
          restrictions_of(mep.kernel, mep.kernel.instances[i], variant, question.config);
    }
  }
}

}  // namespace

Runner::Runner(Mep mep, RunnerOptions options) : mep_(std::move(mep)), options_(std::move(options)) {
  worker_ = make_worker(options_.backend);
}

Runner::~Runner() = default;

std::unique_ptr<Worker> Runner::make_worker(const std::string& backend, std::vector<std::string> wrapper) {
  Job job{backend, {.target_gpu = options_.target_gpu}, mep_, options_.accuracy, options_.jobs};
  if (worker_ && backend == options_.backend) {
    job.failed_steps = worker_->job().failed_steps;
  } else if (worker_ && mep_.kernel.flags.language == Language::hip &&
             emulator::gpu_named(options_.target_gpu).amd_target != device().amd_target) {
    job.device.target_gpu = emulator::gpu_like(device());
  }
  const auto originals = [this, backend](const DeviceInfo& device) -> const Originals& {
    if (!originals_.contains(backend)) {
      originals_[backend] = compile_originals(backend, device);
    }
    return originals_.at(backend);
  };
  return std::make_unique<Worker>(std::move(job), originals, std::move(wrapper));
}

Originals Runner::compile_originals(const std::string& backend, const DeviceInfo& device) {
  if (!device.amd_target.empty() && mep_.kernel.flags.language == Language::cuda) {
    throw Unfit("it is CUDA, which an AMD GPU cannot run; give --target-gpu one of NVIDIA's");
  }
  const std::vector<Instance>& instances = mep_.kernel.instances;
  std::vector<std::future<Binary>> plain(instances.size());
  std::vector<std::future<Binary>> widened(instances.size());
  std::map<std::size_t, std::vector<std::future<Binary>>> halves;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (!is_launched(mep_, i)) {
      continue;
    }
    plain[i] =
        compilers_.start({backend, original_program(mep_.kernel, instances[i]), device, Compiler::project});
    if (const auto program = widened_program(mep_.kernel, instances[i])) {
      widened[i] = compilers_.start({backend, *program, device});
    }
    for (const Program& half :
         device.measured ? halves_of(mep_.kernel, instances[i]) : std::vector<Program>()) {
      halves[i].push_back(compilers_.start({backend, half, device}));
    }
  }
  Originals originals{collect(plain), collect(widened)};
  for (auto& [instance, started] : halves) {
    originals.halves[instance] = collect(started);
  }
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (const Binary& binary = originals.plain[i]; is_launched(mep_, i) && !binary.ok) {
      throw Unfit(binary.unsupported ? std::string(trim(binary.log))
                                     : "its extracted source does not compile:\n" +
                                           indent(first_lines(binary.log, 6), "    "));
    }
  }
  return originals;
}

const Baseline& Runner::baseline() {
  if (!baseline_) {
    try {
      baseline_ = worker_->baseline(true);
      baseline_->registers =
          originals_.at(options_.backend).plain.at(mep_.workloads.at(0).instance).registers;
    } catch (const Unfit& unfit) {
      baseline_ = {.obstacle = unfit.what()};
    }
  }
  return *baseline_;
}

std::optional<Trial> Runner::screen(const std::string& text, bool keeps_statements) {
  try {
    const Variant variant = parse_variant(text);
    check_fit(mep_.kernel, variant);
    std::optional<std::string> fault = broken_rule(mep_.kernel, variant, {options_.accuracy.lower_precision});
    if (!fault && baseline().hides_errors && !keeps_statements &&
        !has_same_statements(mep_.kernel, variant)) {
      fault =
          "this kernel's output hides numerical faults, so a variant has to keep its statements as they are\n"
          "  change only the launch, launch bounds, `__restrict__` and `#pragma unroll`";
    }
    return fault ? std::optional(Trial{.outcome = Outcome::broken_rule, .detail = *fault}) : std::nullopt;
  } catch (const InputError& error) {
    return Trial{.outcome = Outcome::malformed, .detail = error.what()};
  }
}

bool Runner::admits(const Variant& variant, const Config& config) {
  const auto is_allowed = [&](const Workload& workload) {
    return is_admissible(mep_.kernel.instances.at(workload.instance), variant, config, device());
  };
  return std::ranges::all_of(mep_.workloads, is_allowed) &&
         (fits_device(mep_, variant, config, device()) || config == default_config(variant));
}

std::future<Question> Runner::compiling(const std::string& backend, const DeviceInfo& device,
                                        const Variant& variant, const Config& config, Compiler compiler) {
  const std::vector<Instance>& instances = mep_.kernel.instances;
  std::vector<std::future<Binary>> started(instances.size());
  for (std::size_t i = 0; i < instances.size(); ++i) {
    if (is_launched(mep_, i)) {
      started[i] = compilers_.start(
          {backend, variant_program(mep_.kernel, instances[i], variant, config), device, compiler});
    }
  }
  return std::async(
      std::launch::deferred, [text = variant.text, config, started = std::move(started)]() mutable {
        return Question{
            .kind = Question::Kind::judge, .variant = text, .config = config, .binaries = collect(started)};
      });
}

std::vector<Trial> Runner::measure(const Variant& variant, std::span<const Config> configs, double rival,
                                   const std::function<void(const Trial&)>& judged) {
  if (measured_.variant != variant.text) {
    measured_ = {variant.text};
  }
  std::vector<std::future<Question>> questions;
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < configs.size(); ++i) {
    while (questions.size() < std::min(configs.size(), i + compiled_ahead)) {
      questions.push_back(
          compiling(options_.backend, device(), variant, configs[questions.size()], Compiler::quickest));
    }
    Question question = questions[i].get();
    const std::string print = fingerprint(variant, question);
    if (const auto twin = measured_.trials.find(print); twin != measured_.trials.end()) {
      Trial& trial = trials.emplace_back(twin->second);
      if (trial.passed()) {
        trial.detail = "the same code and launches as " + config_text(trial.config);
      }
      trial.config = configs[i];
    } else {
      question.rival = rival;
      trials.push_back(measured_.trials[print] = judge_compiled(*worker_, question));
    }
    if (const Trial& trial = trials.back(); trial.passed() && trial.timing.speedup() > measured_.best) {
      measured_.best = trial.timing.speedup();
      measured_.compiled = std::move(question);
    }
    rival = std::max(rival, trials.back().passed() ? trials.back().timing.low : 0);
    if (judged) {
      judged(trials.back());
    }
  }
  return trials;
}

Question Runner::compiled(const Variant& variant, const Config& config) {
  return measured_.variant == variant.text && measured_.compiled && measured_.compiled->config == config
             ? *measured_.compiled
             : compiling(options_.backend, device(), variant, config, Compiler::quickest).get();
}

Trial Runner::examine(const Variant& variant, const Config& config) {
  Question question = compiled(variant, config);
  question.rival = 0;
  make_thorough(mep_, variant, question);
  Trial trial = judge_compiled(*worker_, question);
  if (!trial.passed()) {
    return trial;
  }
  Evidence& evidence = trial.evidence;
  evidence.notes.insert(evidence.notes.begin(), baseline().notes.begin(), baseline().notes.end());
  evidence.checks.emplace(evidence.checks.begin(), "the static rules");
  if (baseline().reproduced) {
    evidence.checks.emplace_back("replay of the original reproduces the application's output");
  }
  if (evidence.probes.empty()) {
    evidence.checks_missing.emplace_back("probes: the original gave a stable result on none");
  }
  if (!device().measured) {
    evidence.checks_missing.emplace_back("a run on a GPU");
  }
  return trial;
}

Trial Runner::confirm(const Variant& variant, Trial examined) {
  if (!examined.passed() || !device().measured) {
    return examined;
  }
  std::future<Question> built =
      compiling(options_.backend, device(), variant, examined.config, Compiler::project);
  worker_ = make_worker(options_.backend);
  // The new process starts while the compiler runs.
  worker_->device();
  Question question = built.get();
  question.depth = Depth::final;
  Trial trial = judge_compiled(*worker_, question);
  if (!trial.passed()) {
    return trial;
  }
  examined.evidence.bit_exact = examined.evidence.bit_exact && trial.evidence.bit_exact;
  trial.evidence = std::move(examined.evidence);
  const Backend& backend = backend_named(options_.backend);
  trial.evidence.checks.push_back(
      fmt::format("built by {}, then checked and timed again in a fresh process", backend.compiler));
  if (backend.has_nvidia_tools) {
    sanitize(question, trial);
  }
  if (trial.passed()) {
    cross_check(variant, trial);
  }
  return trial;
}

void Runner::cross_check(const Variant& variant, Trial& trial) {
  constexpr const char* emulator = "emulator";
  std::string obstacle = backend_named(emulator).obstacle().value_or("");
  try {
    const std::unique_ptr<Worker> worker = obstacle.empty() ? make_worker(emulator) : nullptr;
    obstacle = worker ? worker->baseline(false).obstacle : obstacle;
    if (obstacle.empty()) {
      Question question =
          compiling(emulator, worker->device(), variant, trial.config, Compiler::quickest).get();
      make_thorough(mep_, variant, question);
      question.timed = false;
      const Trial emulated = judge_compiled(*worker, question);
      // OpenCL has no sanitizer, so nothing else would look for a race that the variant brings.
      const bool escapes =
          mep_.kernel.flags.language == Language::opencl &&
          (emulated.outcome == Outcome::unsupported || emulated.outcome == Outcome::compile_error);
      if (escapes) {
        trial = {
            .config = trial.config,
            .outcome = Outcome::broken_rule,
            .detail = fmt::format(
                "it cannot be searched for races, as the original can: {}\n  use only what the emulator has",
                lines_of(emulated.detail).at(0))};
        return;
      }
      if (emulated.outcome == Outcome::unclean || emulated.outcome == Outcome::fault ||
          emulated.outcome == Outcome::wrong_result) {
        trial = {.config = trial.config,
                 .outcome = emulated.outcome,
                 .detail = "under the emulator: " + emulated.detail};
        return;
      }
      obstacle = emulated.passed() ? "" : emulated.detail;
      std::ranges::copy(emulated.evidence.checks, std::back_inserter(trial.evidence.checks));
      std::ranges::copy(emulated.evidence.checks_missing, std::back_inserter(trial.evidence.checks_missing));
    }
  } catch (const Error& error) {
    obstacle = error.what();
  }
  if (!obstacle.empty()) {
    trial.evidence.checks_missing.push_back("the emulator's search for races: " + first_sentence(obstacle));
  }
}

Trial Runner::check(const std::string& text) {
  if (auto refusal = screen(text)) {
    return *refusal;
  }
  const Variant variant = parse_variant(text);
  return confirm(variant, examine(variant, default_config(variant)));
}

std::string choose_backend(const std::string& wanted, Language language) {
  std::vector<std::string> obstacles;
  for (const Backend& backend : wanted.empty() ? backends() : std::span(&backend_named(wanted), 1)) {
    if (std::ranges::count(backend.languages, language) == 0) {
      continue;
    }
    const auto obstacle = backend.obstacle();
    if (!obstacle) {
      return std::string(backend.name);
    }
    obstacles.push_back(fmt::format("  {}: {}", backend.name, *obstacle));
  }
  if (obstacles.empty()) {
    throw InputError(
        fmt::format("the {} device cannot run {} kernels\n  leave out --device, and KERNHONE_DEVICE", wanted,
                    language_name(language)));
  }
  throw Waiting("there is no device to run kernels on\n" + join(obstacles, "\n"));
}

std::string choose_target_gpu(const std::string& wanted, Language platform) {
  return wanted.empty() && platform == Language::hip ? "mi210" : wanted;
}

DeviceInfo describe_device(const RunnerOptions& options) { return Runner({}, options).device(); }

std::function<Survey(const Workload&)> make_surveyor(const Kernel& kernel, const fs::path& snapshots,
                                                     const std::string& target_gpu) {
  const std::size_t count = kernel.instances.size();
  return [=, originals = Originals{std::vector<Binary>(count), std::vector<Binary>(count)}](
             const Workload& workload) mutable -> Survey {
    Worker worker({"emulator", {.target_gpu = target_gpu}, {kernel, {workload}, snapshots.string()}},
                  [&](const DeviceInfo&) -> const Originals& { return originals; });
    Binary& binary = originals.plain.at(workload.instance);
    if (!binary.ok) {
      const Program program = original_program(kernel, kernel.instances[workload.instance]);
      binary = Compilers().start({"emulator", program, worker.device()}).get();
    }
    return binary.ok ? worker.survey() : Survey{.failure = first_lines(binary.log, 6)};
  };
}

}  // namespace kernhone
