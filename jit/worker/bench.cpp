#include "jit/worker/bench.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "jit/program.hpp"
#include "kernel/tokens.hpp"
#include "support/error.hpp"

namespace kernhone::jit {
namespace {

// Fresh data repeats after this many values. It is a prime, so that no two rows of an array are alike.
constexpr std::size_t fresh_period = 1'000'003;
constexpr std::size_t most_sampled = 100'003;

class OnDevice : public Outlet {
 public:
  OnDevice(Device& device, const Module& module) : device_(device), module_(module) {}

  Address scratch(std::size_t size) override {
    const Address address = scratch_.emplace_back(device_.allocate(size))->address();
    // NaNs, so that relying on what was there before gives a wrong result.
    device_.fill(address, 0xFF, size);
    return address;
  }

  void launch(const Start& start) override {
    Launch& launch = launches_.emplace_back(Launch{&module_, start.entry, start.geometry});
    for (std::size_t i = 0; i < start.sizes.size(); ++i) {
      const auto* first = static_cast<const std::uint8_t*>(start.arguments[i]);
      launch.arguments.emplace_back(first, first + start.sizes[i]);
    }
  }

  const std::vector<Launch>& launches() const { return launches_; }

 private:
  Device& device_;
  const Module& module_;
  std::vector<std::unique_ptr<Memory>> scratch_;
  std::vector<Launch> launches_;
};

void make_fresh(Bytes& bytes, const Lane& lane, double least, Random& random) {
  const std::size_t period = lane.stride == lane.size ? std::min(lane.count, fresh_period) : lane.count;
  for (std::size_t i = 0; i < period; ++i) {
    store_real(bytes, lane, i, random.between(least, 1));
  }
  for (std::size_t done = period; done < lane.count; done += period) {
    std::memcpy(&bytes[lane.at(done)], &bytes[lane.at(0)], std::min(period, lane.count - done) * lane.size);
  }
}

// The size of a buffer's ordinary values: their root mean square, unless masks or sentinels would swamp that.
double scale_of(const Bytes& bytes, const Lane& lane) {
  Random random(1);
  std::vector<double> sizes;
  double squares = 0;
  const std::size_t count = std::min(lane.count, most_sampled);
  for (std::size_t i = 0; i < count; ++i) {
    const double value = load_real(bytes, lane, count == lane.count ? i : random.next() % lane.count);
    if (value != 0 && std::isfinite(value * value)) {
      sizes.push_back(std::abs(value));
      squares += value * value / static_cast<double>(count);
    }
  }
  std::ranges::sort(sizes);
  // One in 20 of a normal distribution's values is under a sixteenth of its root mean square.
  return sizes.empty() ? 0 : std::min(std::sqrt(squares), 40 * sizes[sizes.size() / 20]);
}

bool is_mostly_nan(const Bytes& bytes, const Lane& lane) {
  std::size_t seen = 0;
  std::size_t nans = 0;
  for (std::size_t i = 0; is_floating(lane.kind) && i < lane.count;
       i += lane.count / most_sampled | 1, ++seen) {
    nans += std::isnan(load_real(bytes, lane, i)) ? 1 : 0;
  }
  return 2 * nans > seen;
}

bool is_declared_const(const Source& source, const std::string& name) {
  const auto& parameters = source.kernel.parameters;
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  if (found == parameters.end()) {
    return false;
  }
  const std::string pointee = found->declaration.substr(0, found->declaration.find('*'));
  return std::ranges::count(tokenize(pointee), "const", &Token::text) > 0;
}

// Does what may make the reference fail, unless it has. Then `mark` stays behind for the next process.
void risk_once(const fs::path& mark, const std::function<void()>& work) {
  if (fs::exists(mark)) {
    return;
  }
  write_file(mark, "");
  try {
    work();
  } catch (const Failure&) {
    _exit(1);
  }
  fs::remove(mark);
}

double default_tolerance(const Lane& lane) {
  return lane.kind == TypeKind::bfloat ? 5e-2 : lane.size == 2 ? 1e-2 : lane.size == 4 ? 1e-4 : 1e-10;
}

}  // namespace

Bench::Bench(const Source& source, const Job& job, const fs::path& folder, Device& device, Runtime& runtime)
    : source_(source),
      workload_(job.workload),
      folder_(folder),
      device_(device),
      runtime_(runtime),
      comparer_(api_named(job.backend).backend(), device) {}

Bench::Candidate Bench::load(const Setting& setting, const Binary& binary) const {
  if (!binary.ok) {
    throw Failure{Outcome::compile_error, binary.log};
  }
  try {
    Candidate candidate{device_.load(binary), {source_, setting, device_.info(), workload_.arguments}};
    if (!candidate.steps.obstacle().empty() || !candidate.steps.holds_for(workload_.arguments)) {
      throw Failure{Outcome::never_ran, "a `when` or `require` is false: " + candidate.steps.obstacle()};
    }
    candidate.steps.take_facts(facts_of(source_, setting, *candidate.module, [&](void* to, Span from) {
      device_.read(to, from.address, from.size);
    }));
    return candidate;
  } catch (const std::runtime_error& error) {
    throw Failure{Outcome::bad_launch, error.what()};
  }
}

Bytes Bench::contents(std::size_t index, bool is_fresh) const {
  const Allocation& allocation = workload_.allocations[index];
  Bytes bytes;
  if (is_fresh && without_results_.contains(index)) {
    bytes = without_results_.at(index);
  } else if (!allocation.before.empty()) {
    const std::string saved = read_file(folder_ / allocation.before);
    bytes.assign(saved.begin(), saved.end());
  }
  bytes.resize(allocation.size);
  Random random(std::hash<std::string>()(allocation.name));
  for (const Lane& lane : lanes_of(source_.instance.types, allocation)) {
    if (is_floating(lane.kind) && (is_fresh || allocation.before.empty())) {
      make_fresh(bytes, lane, least_, random);
    }
  }
  return bytes;
}

// An output may hold an earlier result, which a configuration could then leave unwritten. So each integer
// that the reference stores whatever was there starts as another.
void Bench::hide_results(const Candidate& reference, std::size_t allocation) {
  const Allocation& place = workload_.allocations[allocation];
  std::vector<Lane> lanes = lanes_of(source_.instance.types, place);
  std::erase_if(lanes, [](const Lane& lane) { return is_floating(lane.kind); });
  Arena& arena = inputs_.at(0).arena;
  if (lanes.empty() || is_declared_const(source_, place.name)) {
    return;
  }
  const Bytes expected = arena.expected(allocation);
  Bytes other = expected;
  for (const Lane& lane : lanes) {
    for (std::size_t i = 0; i < lane.count; ++i) {
      other[lane.at(i)] ^= 1;
    }
  }
  arena.restore(*reference.module);
  arena.write(*reference.module, allocation, other);
  run(reference, arena, RunOptions::Purpose::result);
  if (const std::optional<std::string> overrun = arena.overrun()) {
    throw Failure{Outcome::unclean, *overrun};
  }
  const Bytes result = arena.read(*reference.module, allocation);
  Bytes& bytes = without_results_[allocation] = contents(allocation, false);
  for (const Lane& lane : lanes) {
    for (std::size_t i = 0; i < lane.count; ++i) {
      bytes[lane.at(i)] = same_bits(result, expected, lane, i) ? other[lane.at(i)] : bytes[lane.at(i)];
    }
  }
}

std::vector<Bench::Tolerance> Bench::tolerances_of(const Allocation& allocation,
                                                   const Bytes& expected) const {
  std::vector<Tolerance> tolerances;
  for (const Lane& lane : lanes_of(source_.instance.types, allocation)) {
    const double relative = source_.lines.tolerance > 0 ? source_.lines.tolerance : default_tolerance(lane);
    tolerances.push_back({lane, relative, is_floating(lane.kind) ? relative * scale_of(expected, lane) : 0,
                          is_mostly_nan(expected, lane)});
  }
  return tolerances;
}

bool Bench::Inputs::can_tell() const {
  const auto is_blind = [](const std::vector<Tolerance>& lanes) {
    return std::ranges::any_of(lanes, &Tolerance::is_blind);
  };
  return std::ranges::none_of(tolerances, is_blind) &&
         !std::ranges::all_of(tolerances, &std::vector<Tolerance>::empty);
}

void Bench::add_inputs(const Candidate& reference, bool is_fresh) {
  const std::vector<Allocation>& allocations = workload_.allocations;
  const auto initial = [&](std::size_t i) { return contents(i, is_fresh); };
  Inputs inputs{is_fresh ? "fresh data" : "the launch's data",
                {device_, workload_, initial, is_fresh ? Arena::Layout::numbered : Arena::Layout::padded},
                std::vector<std::vector<Tolerance>>(allocations.size())};
  inputs.arena.restore(*reference.module);
  run(reference, inputs.arena, RunOptions::Purpose::result);
  for (std::size_t i = 0; i < allocations.size(); ++i) {
    if (!inputs.arena.is_as_expected(*reference.module, i)) {
      inputs.arena.keep(*reference.module, i);
      inputs.tolerances[i] = tolerances_of(allocations[i], inputs.arena.expected(i));
    }
  }
  if (const std::optional<std::string> overrun = inputs.arena.overrun()) {
    throw Failure{Outcome::unclean, *overrun};
  }
  // A root or a logarithm needs positive data.
  const bool is_made_up = is_fresh || std::ranges::any_of(allocations, [](const Allocation& each) {
                            return each.before.empty();
                          });
  if (!inputs.can_tell() && is_made_up && std::exchange(least_, 0.01) < 0) {
    add_inputs(reference, is_fresh);
  } else {
    inputs_.push_back(std::move(inputs));
  }
}

void Bench::take_reference(const Candidate& reference) {
  const auto began = std::chrono::steady_clock::now();
  add_inputs(reference, false);
  const auto take_patience = [&] {
    patience_ = static_cast<unsigned>(
        5 + 10 * std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  };
  take_patience();
  // Other data may choose other addresses, or never let a loop end.
  for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
    risk_once(folder_ / fmt::format("is-an-input-{}", i), [&] { hide_results(reference, i); });
  }
  risk_once(folder_ / "no-fresh-data", [&] { add_inputs(reference, true); });
  if (std::ranges::none_of(inputs_, &Inputs::can_tell)) {
    throw Error("it changes no buffer, or gives mostly NaN, so no configuration can be validated");
  }
  take_patience();
  check(reference);
  run(reference, inputs_[0].arena, RunOptions::Purpose::result);
  needs_restoring_ = mismatch(reference, inputs_[0]).has_value();
}

double Bench::run(const Candidate& candidate, const Arena& arena, RunOptions::Purpose purpose) {
  OnDevice outlet(device_, *candidate.module);
  try {
    candidate.steps.carry_out(arena.relocate(*candidate.module, workload_.arguments), runtime_, outlet);
  } catch (const std::runtime_error& error) {
    throw Failure{Outcome::bad_launch, error.what()};
  }
  // The signal ends the process, and the library starts another.
  alarm(patience_);
  const Execution execution =
      device_.run(outlet.launches(), {.purpose = purpose, .buffers = arena.buffers()});
  alarm(0);
  if (execution.status != Execution::Status::ok) {
    throw Failure{execution.status == Execution::Status::fault ? Outcome::fault : Outcome::bad_launch,
                  execution.detail};
  }
  return execution.seconds;
}

std::optional<std::string> Bench::mismatch(const Candidate& candidate, const Inputs& inputs) {
  const Arena& arena = inputs.arena;
  for (std::size_t i = 0; i < inputs.tolerances.size(); ++i) {
    const auto agrees = [&](const Tolerance& each) {
      return comparer_.agree(arena.address(*candidate.module, i), arena.expected_address(i), each.lane,
                             each.relative, each.absolute);
    };
    if (!arena.is_as_expected(*candidate.module, i) &&
        (inputs.tolerances[i].empty() || !std::ranges::all_of(inputs.tolerances[i], agrees))) {
      return fmt::format("`{}` differs from the reference's, on {}", workload_.allocations[i].name,
                         inputs.name);
    }
  }
  return arena.overrun();
}

void Bench::check(const Candidate& candidate) {
  // The inputs that are timed come last, and are then in the device's caches.
  for (std::size_t i = inputs_.size(); i-- > 0;) {
    inputs_[i].arena.restore(*candidate.module);
    run(candidate, inputs_[i].arena, RunOptions::Purpose::result);
    if (const std::optional<std::string> detail = mismatch(candidate, inputs_[i])) {
      throw Failure{Outcome::wrong_result, *detail};
    }
  }
}

double Bench::seconds_of(const Candidate& candidate) {
  if (needs_restoring_) {
    inputs_[0].arena.restore_outputs(*candidate.module);
  }
  return run(candidate, inputs_[0].arena, RunOptions::Purpose::time);
}

}  // namespace kernhone::jit
