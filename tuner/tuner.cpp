#include "tuner/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "tuner/space.hpp"
#include "tuner/surrogate.hpp"

namespace kernhone {
namespace {

// Until a configuration has passed, the variant is likely to be wrong in all of them.
constexpr std::size_t wary_batch = 3;
constexpr std::size_t most_failures = 7;
constexpr std::ptrdiff_t most_hangs = 2;

constexpr std::size_t random_start = 6;
constexpr std::size_t random_candidates = 300;
constexpr std::size_t leaders = 4;
// Fitting takes the cube of this.
constexpr std::size_t most_observations = 120;

class Search {
 public:
  Search(const Variant& variant, const Admissible& admissible, const Evaluate& evaluate,
         const TuneOptions& options)
      : space_(variant, admissible, options.seed), evaluate_(evaluate), options_(options) {}

  std::vector<Trial> run() {
    const Point start = space_.nearest({});
    evaluate_all({start});
    std::vector<Point> seeds;
    std::ranges::transform(options_.seeds, std::back_inserter(seeds),
                           [&](const Config& seed) { return space_.nearest(seed); });
    evaluate_all(seeds);

    std::vector<Point> drawn = space_.sample(room() + 1);
    if (drawn.size() > room()) {
      drawn.resize(std::min(drawn.size(), random_start));
    } else {
      batch_ = std::max(batch_, options_.whole_batch);
    }
    evaluate_all(drawn);
    while (room() > 0 && evaluate_all(next_batch(start))) {}
    return std::move(trials_);
  }

 private:
  std::size_t room() const { return ended_ ? 0 : options_.budget - trials_.size(); }

  bool is_hopeless() const {
    const Outcome first = trials_.front().outcome;
    return best_trial(trials_) == nullptr &&
           (first == Outcome::malformed || first == Outcome::broken_rule || first == Outcome::unsupported ||
            trials_.size() >= most_failures ||
            std::ranges::count(trials_, Outcome::hang, &Trial::outcome) >= most_hangs);
  }

  std::size_t batch_size() const {
    const std::size_t size = std::clamp<std::size_t>(batch_, 1, std::max<std::size_t>(room(), 1));
    return best_trial(trials_) != nullptr ? size : std::min(size, wary_batch);
  }

  // Returns whether any was evaluated.
  bool evaluate_all(const std::vector<Point>& points) {
    const std::size_t before = trials_.size();
    for (auto next = points.begin(); next != points.end() && room() > 0;) {
      std::vector<Config> configs;
      for (const std::size_t size = batch_size(); next != points.end() && configs.size() < size; ++next) {
        if (space_.is_open(*next)) {
          space_.take(*next);
          points_.push_back(*next);
          configs.push_back(space_.config_of(*next));
        }
      }
      if (configs.empty()) {
        break;
      }
      std::vector<Trial> trials = evaluate_(configs);
      for (std::size_t i = 0; i < std::min(trials.size(), configs.size()); ++i) {
        trials_.emplace_back(std::move(trials[i])).config = configs[i];
      }
      ended_ = trials.size() < configs.size() || is_hopeless();
    }
    return trials_.size() > before;
  }

  // The best first. A failure counts as the worst that passed.
  std::vector<Observation> observations() const {
    double worst = best_trial(trials_)->timing.speedup();
    for (const Trial& trial : trials_) {
      worst = trial.passed() ? std::min(worst, trial.timing.speedup()) : worst;
    }
    std::vector<Observation> seen;
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      const double speedup = trials_[i].passed() ? trials_[i].timing.speedup() : worst * 0.9;
      seen.push_back({points_[i], std::log(std::max(speedup, 1e-6))});
    }
    std::ranges::stable_sort(seen, std::greater(), &Observation::score);
    // Thin out all but the best, evenly, so that the model still knows where the bad regions are.
    for (std::size_t at = most_observations / 2; seen.size() > most_observations;) {
      seen.erase(seen.begin() + static_cast<std::ptrdiff_t>(at));
      at = at + 1 < seen.size() ? at + 1 : most_observations / 2;
    }
    return seen;
  }

  std::vector<Point> next_batch(const Point& start) {
    std::vector<Point> candidates = space_.sample(random_candidates);
    if (best_trial(trials_) == nullptr) {
      candidates = candidates.empty() ? space_.around(start) : candidates;
      candidates.resize(std::min(candidates.size(), batch_size()));
      return candidates;
    }
    const std::vector<Observation> seen = observations();
    std::set<Point> distinct(candidates.begin(), candidates.end());
    for (std::size_t i = 0; i < std::min(leaders, seen.size()); ++i) {
      std::ranges::move(space_.around(seen[i].point), std::inserter(distinct, distinct.end()));
    }
    return distinct.empty()
               ? std::vector<Point>()
               : most_promising(space_.tunables(), seen, {distinct.begin(), distinct.end()}, batch_size());
  }

  Space space_;
  const Evaluate& evaluate_;
  const TuneOptions& options_;
  std::size_t batch_ = options_.batch;
  std::vector<Point> points_;
  std::vector<Trial> trials_;
  bool ended_ = false;
};

}  // namespace

std::vector<Trial> tune(const Variant& variant, const Admissible& admissible, const Evaluate& evaluate,
                        const TuneOptions& options) {
  return Search(variant, admissible, evaluate, options).run();
}

const Trial* best_trial(std::span<const Trial> trials) {
  const Trial* best = nullptr;
  for (const Trial& trial : trials) {
    if (trial.passed() && (best == nullptr || trial.timing.speedup() > best->timing.speedup())) {
      best = &trial;
    }
  }
  return best;
}

}  // namespace kernhone
