#include "mep/synthesis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "mep/fitting.hpp"
#include "mep/resizing.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t workload_limit = 3;
constexpr std::size_t names_shown = 12;

// A closure can hold a hundred integers, and the stanza lists them all.
std::string names_text(const std::vector<std::string>& names) {
  return names.size() <= names_shown
             ? join(names, ", ")
             : fmt::format("{} and {} more",
                           join(std::vector(names.begin(), names.begin() + names_shown), ", "),
                           names.size() - names_shown);
}

// One way in which a site launches an instance.
struct Launch {
  // In Kernel::launches. An instance that no site launches has none.
  std::optional<std::size_t> site;
  LaunchSketch sketch;

  bool is_whole() const { return sketch.unknown.empty() && sketch.obstacle.empty(); }
};

// A sketch that was run, or tried.
struct Tried {
  LaunchSketch sketch;
  Fitted fitted;

  const std::optional<Workload>& workload() const { return fitted.completion.workload; }
};

// Where either does not tell the size of a buffer, any will do.
bool same_launch(const LaunchSketch& one, const LaunchSketch& other) {
  const auto numbers = [](const Workload& of) { return std::tie(of.instance, of.geometry, of.arguments); };
  const auto fits = [](std::size_t size, std::size_t twin) { return size == 0 || twin == 0 || size == twin; };
  return numbers(one.workload) == numbers(other.workload) &&
         std::ranges::equal(one.workload.allocations, other.workload.allocations, fits, &Allocation::size,
                            &Allocation::size);
}

// A site that may launch any of several instances counts for each.
std::vector<Launch> launches_of(const Kernel& kernel, std::size_t instance, const Hints& hints) {
  std::vector<Launch> launches;
  for (std::size_t i = 0; i < kernel.launches.size(); ++i) {
    const LaunchSite& site = kernel.launches[i];
    if (site.instance >= 0 && std::cmp_not_equal(site.instance, instance)) {
      continue;
    }
    for (const LaunchFacts& facts : site.facts.empty() ? std::vector<LaunchFacts>(1) : site.facts) {
      LaunchSketch sketch = sketch_launch(kernel, instance, facts, hints);
      sketch.workload.name = fmt::format("synthesised from {}:{}", site.range.file, site.range.line);
      if (sketch.workload.geometry.grid.volume() > 0 && sketch.workload.geometry.block.volume() > 0) {
        launches.push_back({i, std::move(sketch)});
      }
    }
  }
  if (launches.empty()) {
    launches.push_back({std::nullopt, sketch_launch(kernel, instance, {}, hints)});
    launches.back().sketch.workload.name = "synthesised from hints";
  }
  return launches;
}

// The first, middle and last of those that lack nothing.
std::vector<LaunchSketch> typical_of(const std::vector<Launch>& launches) {
  std::vector<LaunchSketch> sketches;
  for (const Launch& launch : launches) {
    const auto same = std::ranges::find_if(
        sketches, [&](const LaunchSketch& other) { return same_launch(other, launch.sketch); });
    if (launch.is_whole() && same != sketches.end()) {
      same->workload.launches += launch.sketch.workload.launches;
    } else if (launch.is_whole()) {
      sketches.push_back(launch.sketch);
    }
  }
  if (sketches.size() > workload_limit) {
    return {sketches.front(), sketches[sketches.size() / 2], sketches.back()};
  }
  return sketches;
}

// What the application launches, even where a hint says otherwise.
std::optional<Dim3> real_block(const LaunchSketch& sketch) {
  const auto& axes = sketch.facts.block;
  const Dim3 block = axes ? Dim3{(*axes)[0], (*axes)[1], (*axes)[2]} : Dim3{0};
  return block.volume() > 0 ? block : sketch.known.block;
}

// For each site, the launches with its smallest and its largest block. An unknown one counts as smallest.
std::vector<const Launch*> extremes_of(const std::vector<Launch>& launches) {
  std::map<std::optional<std::size_t>, std::vector<const Launch*>> by_site;
  for (const Launch& launch : launches) {
    by_site[launch.site].push_back(&launch);
  }
  const auto threads = [](const Launch* launch) {
    return real_block(launch->sketch).value_or(Dim3{0}).volume();
  };
  std::vector<const Launch*> extremes;
  for (auto& [site, own] : by_site) {
    std::ranges::stable_sort(own, {}, [](const Launch* launch) { return launch->sketch.unknown.size(); });
    extremes.push_back(*std::ranges::min_element(own, {}, threads));
    if (const Launch* largest = *std::ranges::max_element(own, {}, threads); largest != extremes.back()) {
      extremes.push_back(largest);
    }
  }
  return extremes;
}

class Synthesiser {
 public:
  explicit Synthesiser(const Fitter& fitter) : fitter_(fitter), kernel_(fitter.kernel) {
    for (std::size_t instance = 0; instance < kernel_.instances.size(); ++instance) {
      launches_.push_back(launches_of(kernel_, instance, fitter.hints));
    }
  }

  Synthesis run() {
    for (const std::vector<Launch>& launches : launches_) {
      for (const LaunchSketch& sketch : typical_of(launches)) {
        attempt(sketch);
      }
    }
    if (std::ranges::none_of(tried_, [](const Tried& one) { return one.workload().has_value(); })) {
      return first_failure();
    }
    for (const std::vector<Launch>& launches : launches_) {
      for (const Launch* launch : extremes_of(launches)) {
        cover(*launch);
      }
    }
    if (refusal_ && !can_leave_the_unchecked()) {
      return *refusal_;
    }
    collect();
    return result_;
  }

 private:
  const Tried& attempt(const LaunchSketch& sketch) {
    const auto known =
        std::ranges::find_if(tried_, [&](const Tried& one) { return same_launch(one.sketch, sketch); });
    return known != tried_.end() ? *known : tried_.emplace_back(Tried{sketch, fitter_.fit(sketch)});
  }

  Synthesis refusal_for(const LaunchSketch& sketch, const Completion& failure) const {
    const bool helps = sketch.obstacle.empty();
    return {.unknown = failure.unknown,
            .stanza = helps ? stanza_of(kernel_, sketch, failure.unknown) : "",
            .obstacle = failure.obstacle};
  }

  static Completion lack_of(const LaunchSketch& sketch) {
    return sketch.obstacle.empty()
               ? Completion{.obstacle = "the source does not tell its " + names_text(sketch.unknown),
                            .unknown = sketch.unknown}
               : Completion{.obstacle = sketch.obstacle};
  }

  // Of the first launch that was tried, or else of the one that lacks least.
  Synthesis first_failure() const {
    if (!tried_.empty()) {
      return refusal_for(tried_.front().sketch, tried_.front().fitted.completion);
    }
    if (launches_.empty()) {
      return {.obstacle = "it is a template that the sources never instantiate"};
    }
    const auto lacks = [](const Launch& launch) { return launch.sketch.unknown.size(); };
    const LaunchSketch& sketch = std::ranges::min_element(launches_.front(), {}, lacks)->sketch;
    return refusal_for(sketch, lack_of(sketch));
  }

  // The workload that is most like it: by its instance, and then by its block.
  const Tried& sibling_of(const LaunchSketch& sketch) const {
    return *std::ranges::max_element(tried_, {}, [&](const Tried& one) {
      return std::tuple(one.workload().has_value(), one.sketch.workload.instance == sketch.workload.instance,
                        one.sketch.known.block == real_block(sketch));
    });
  }

  bool has_run_like(const LaunchSketch& sketch) const {
    const LaunchSketch& sibling = sibling_of(sketch).sketch;
    return sibling.workload.instance == sketch.workload.instance && sibling.known.block == real_block(sketch);
  }

  // Whether its site was tried, and gave no workload.
  bool has_only_failed(const LaunchSketch& sketch) const {
    bool failed = false;
    for (const Tried& one : tried_) {
      if (one.sketch.workload.name == sketch.workload.name) {
        if (one.workload()) {
          return false;
        }
        failed = true;
      }
    }
    return failed;
  }

  std::string name_of(const Launch& launch) const {
    const std::string& instance = kernel_.instances[launch.sketch.workload.instance].expression;
    if (!launch.site) {
      return fmt::format("`{}`, of which no launch was found", instance);
    }
    const SourceRange& place = kernel_.launches[*launch.site].range;
    return fmt::format("the launch{} at {}:{}", launches_.size() > 1 ? " of `" + instance + "`" : "",
                       place.file, place.line);
  }

  void add_gap(std::string gap) {
    if (std::ranges::count(result_.gaps, gap) == 0) {
      result_.gaps.push_back(std::move(gap));
    }
  }

  // A patch changes every launch, so each one's instance has to run in its own block, whatever the sizes.
  void cover(const Launch& launch) {
    const LaunchSketch& own = launch.sketch;
    if (!own.obstacle.empty() || (launch.site && !own.known.block)) {
      leave_unchecked(launch, lack_of(own));
      return;
    }
    if (launch.is_whole() && has_run_like(own) && !has_only_failed(own)) {
      return;
    }
    LaunchSketch sketch = launch.is_whole() ? own : filled_from(kernel_, own, sibling_of(own).sketch);
    if (const std::optional<Dim3> block = real_block(own); block && block != sketch.known.block) {
      sketch = with_block(kernel_, sketch, *block);
    }
    const Completion made = sketch.unknown.empty() ? attempt(sketch).fitted.completion : Completion();
    const Completion failure = launch.is_whole() ? made : lack_of(own);
    if (made.workload && !launch.is_whole()) {
      add_gap(fmt::format(
          "{} with its own {}, which the source does not tell; it ran with {}, like another launch",
          name_of(launch), names_text(own.unknown), changed_numbers(own, sketch)));
    } else if (!made.workload && has_run_like(own)) {
      add_gap(fmt::format("{}, as {}; only another launch with the same block ran", name_of(launch),
                          failure.obstacle));
    } else if (!made.workload) {
      leave_unchecked(launch, failure);
    }
  }

  void leave_unchecked(const Launch& launch, const Completion& failure) {
    if (!refusal_ || !launch.site) {
      refusal_ = refusal_for(launch.sketch, failure);
      refusal_->obstacle = fmt::format("{} cannot be checked: {}", name_of(launch), failure.obstacle);
    }
    has_unseen_launch_ = has_unseen_launch_ || !launch.site;
    if (launch.site && result_.unchecked_sites.emplace(*launch.site, failure.obstacle).second) {
      add_gap(fmt::format("{}, which stays on the original kernel: {}", name_of(launch), failure.obstacle));
    }
  }

  // That takes a launch plan, which a functor cannot have, and so another site that can be rewritten.
  bool can_leave_the_unchecked() const {
    if (!kernel_.functor.empty()) {
      return false;
    }
    for (std::size_t i = 0; i < kernel_.launches.size() && !has_unseen_launch_; ++i) {
      if (kernel_.launches[i].syntax && !result_.unchecked_sites.contains(i)) {
        return true;
      }
    }
    return false;
  }

  // The launches of an instance are shared out among those that were tried.
  double weight_of(const Tried& one) const {
    const std::size_t instance = one.sketch.workload.instance;
    double all = 0;
    double tried = 0;
    for (const Launch& launch : launches_[instance]) {
      all += launch.sketch.workload.launches;
    }
    for (const Tried& other : tried_) {
      tried += other.sketch.workload.instance == instance ? other.sketch.workload.launches : 0;
    }
    return tried > 0 ? one.sketch.workload.launches * all / tried : 0;
  }

  void add(const Fitted& fitted, double launches) {
    Workload& workload = result_.workloads.emplace_back(*fitted.completion.workload);
    workload.launches = launches;
    workload.name += fmt::format(" (no. {}){}{}", result_.workloads.size(),
                                 fitted.changes.empty() ? "" : ", scaled to ", fitted.changes);
  }

  void collect() {
    const Tried* longest = nullptr;
    for (const Tried& one : tried_) {
      const Fitted& fitted = one.fitted;
      const std::string& name = one.sketch.workload.name;
      if (fitted.completion.too_large) {
        add_gap(fmt::format("a launch {}: {}", name, fitted.completion.obstacle));
      }
      if (!one.workload()) {
        continue;
      }
      add(fitted, weight_of(one));
      result_.seconds += weight_of(one) * fitted.seconds;
      longest = longest == nullptr || one.workload()->seconds > longest->workload()->seconds ? &one : longest;
      if (!fitted.changes.empty()) {
        add_gap(fmt::format("the real size of the launch {}: {}, so it was scaled down to {}", name,
                            fitted.reason, fitted.changes));
      }
    }
    // The short launch stays, as it is the one that a variant must get right.
    if (is_too_short(*longest->workload())) {
      const Fitted larger = fitter_.enlarge(longest->sketch, longest->fitted.completion);
      if (larger.completion.workload) {
        add(larger, weight_of(*longest));
      }
      add_gap(fmt::format("a gain at the real size of the launch {}, which is too short to time; {}",
                          longest->sketch.workload.name,
                          larger.completion.workload ? "it was also timed with " + larger.changes
                                                     : "it cannot be made larger, as " + larger.reason));
    }
  }

  const Fitter& fitter_;
  const Kernel& kernel_;
  // For each instance.
  std::vector<std::vector<Launch>> launches_;
  std::deque<Tried> tried_;
  // What to answer if the launches that are unchecked cannot be kept apart from the others.
  std::optional<Synthesis> refusal_;
  bool has_unseen_launch_ = false;
  Synthesis result_;
};

}  // namespace

Synthesis synthesise(const Kernel& kernel, const Hints& hints, const fs::path& snapshots,
                     const Surveyor& survey) {
  const Fitter fitter{kernel, hints, snapshots, survey};
  return Synthesiser(fitter).run();
}

}  // namespace kernhone
