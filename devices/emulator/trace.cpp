#include "devices/emulator/trace.hpp"

#include <algorithm>
#include <limits>

namespace kernhone::emulator {
namespace {

constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::max();

// The iterations until the first test changes its answer, if each has moved steadily.
std::int64_t iterations_left(std::span<LoopTest> tests) {
  std::int64_t left = unknown;
  bool steady = true;
  for (LoopTest& test : tests) {
    const auto step = static_cast<std::int64_t>(static_cast<std::uint64_t>(test.distance) - test.previous);
    steady = steady && step == test.step;
    if (step != 0 && (test.distance == 0 || (test.distance < 0) != (step < 0))) {
      left = std::min(left, -test.distance / step);
    }
    test = {test.distance, test.distance, step};
  }
  return steady ? left : unknown;
}

}  // namespace

void Trace::start_block(const Effort& effort, std::uint32_t threads) {
  effort_ = effort;
  events_ = 0;
  threads_.resize(threads);
  for (std::vector<Event>& events : threads_) {
    events.clear();
  }
}

// The first iteration warms the cache. The next few are the window, which stands for all that are left out.
// The last runs too, so that the code after the loop finds the counters right, and the extents are whole.
std::int64_t Trace::iterate(const Point& header, bool first, LoopState& state) {
  const std::span tests(reinterpret_cast<LoopTest*>(&state + 1), header.tests);
  if (first) {
    state = {};
    std::ranges::fill(tests, LoopTest{});
  }
  const std::int64_t window = state.iterations++ - 1;
  if (window == 0) {
    state.window_start = static_cast<std::int64_t>(current_->size());
  }
  const std::int64_t wanted =
      std::int64_t{header.window} * (header.may_break ? effort_.stretch_if_breaking : effort_.stretch);
  const std::int64_t left = wanted > 0 && window + 2 >= wanted ? iterations_left(tests) : unknown;
  if (window < wanted || left == unknown || left <= header.tail) {
    return 0;
  }
  const std::int64_t skipped = left - header.tail;
  const float factor = 1 + static_cast<float>(skipped) / static_cast<float>(window);
  std::for_each(current_->begin() + state.window_start, current_->end(),
                [&](Event& event) { event.weight *= factor; });
  state.iterations = 0;
  skipped_ = true;
  return skipped;
}

}  // namespace kernhone::emulator
