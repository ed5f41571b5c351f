#include "agent/rounds.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/candidate.hpp"
#include "agent/prospects.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// One kernel's way through the rounds.
struct Course {
  Search& search;
  // The last one that was begun, and its candidates until it has ended.
  int round = 0;
  std::deque<Candidate> candidates;
  bool ended = false;

  bool is_asking() const { return std::ranges::any_of(candidates, &Candidate::is_asked); }
  bool is_free() const { return !ended && candidates.empty(); }
};

std::string candidate_id(Course& course, int round, int place) {
  return fmt::format("{}.r{}.c{}", course.search.state().id, round, place + 1);
}

class Rounds {
 public:
  Rounds(Run& run, std::deque<Search>& searches, double gained) : run_(run), gained_(gained) {
    for (Search& search : searches) {
      courses_.push_back({search});
      search.state().left.clear();
    }
  }

  void hold() {
    for (begin_rounds(); std::ranges::any_of(courses_, &Course::is_asking); begin_rounds()) {
      if (!run_.may_search()) {
        run_.exchanges.close("the time limit was reached");
      }
      if (replies_.empty()) {
        run_.status("waiting for the model");
      }
      std::ranges::move(run_.exchanges.take(replies_.empty() ? 1 : 0), std::back_inserter(replies_));
      hear_one();
    }
    // What won for one kernel in the last round may fit its twin.
    for (Course& course : courses_) {
      turn_to(&course);
      course.search.try_patterns();
      course.search.settle();
    }
    turn_to(nullptr);
    run_.save();
    if (const std::string& stopped = run_.state.usage.stopped; !stopped.empty()) {
      run_.progress("going on without the model: " + stopped);
    }
    run_.exchanges.require_replies();
  }

 private:
  Prospect prospect_of(const Course& course) const {
    double left = 1 - gained_;
    for (const Course& each : courses_) {
      left -= each.search.state().share * (1 - 1 / each.search.best_speedup());
    }
    const KernelState& state = course.search.state();
    const double speedup = course.search.best_speedup();
    // An estimate is too rough to deny a kernel its first round.
    const bool has_roofline = state.seconds > 0 && (run_.has_gpu() || course.round > 0);
    Prospect prospect{
        .share = state.share / speedup / left,
        .nearness = has_roofline ? state.bottleneck->floor_seconds * speedup / state.seconds : 0,
        .best = {}};
    for (int round = 0; round <= course.round; ++round) {
      prospect.best.push_back(course.search.best_speedup(round));
    }
    return prospect;
  }

  // One kernel at a time has a worker and the device's memory.
  void turn_to(Course* course) {
    if (current_ != nullptr && current_ != course) {
      current_->search.rest();
    }
    current_ = course;
  }

  void begin_rounds() {
    while (run_.exchanges.has_room() || std::ranges::none_of(courses_, &Course::is_asking)) {
      const auto next = std::ranges::max_element(courses_, {}, [&](const Course& course) {
        return course.is_free() ? prospect_of(course).claim() : -1;
      });
      if (next == courses_.end() || !next->is_free()) {
        return;
      }
      begin_round(*next);
    }
  }

  // How many candidates a round that is not yet on record gets.
  int fresh_candidates(Course& course) {
    if (!run_.exchanges.is_open() || !run_.may_search()) {
      return 0;
    }
    course.search.try_patterns();
    course.search.settle();
    KernelState& state = course.search.state();
    state.left = reason_to_leave(prospect_of(course), run_.settings.rounds, !run_.settings.kernels.empty())
                     .value_or("");
    if (!state.left.empty()) {
      run_.progress(fmt::format("{}: left, as {}", state.id, state.left));
      return 0;
    }
    run_.progress(fmt::format("{}: round {}: asking the model for {}", state.id, course.round + 1,
                              count_text(static_cast<std::size_t>(run_.settings.candidates), "variant")));
    return run_.settings.candidates;
  }

  void begin_round(Course& course) {
    const int round = course.round + 1;
    const auto was_asked = [&](int place) {
      return run_.exchanges.was_asked(candidate_id(course, round, place));
    };
    int count = 0;
    if (round <= run_.settings.rounds) {
      turn_to(&course);
      count = was_asked(0) ? run_.settings.candidates : fresh_candidates(course);
    }
    course.ended = count == 0;
    if (course.ended) {
      return;
    }
    const bool is_new = !was_asked(count - 1);
    const std::vector<const Attempt*> parents =
        is_new ? course.search.parents(round) : std::vector<const Attempt*>();
    const std::vector<Recalled> lessons = course.search.lessons().recall(course.search.attempts());
    const bool is_gaining = prospect_of(course).idle_rounds() == 0;
    course.round = round;
    run_.save();
    for (int place = 0; place < count; ++place) {
      // The first candidate presses on while that pays. The others take the remaining directions in turn.
      const int turn = (round - 1) * std::max(count - 1, 1) + place;
      course.candidates.emplace_back(
          run_, course.search, candidate_id(course, round, place), round,
          Commission{
              .parent = parents.empty() ? nullptr : parents[static_cast<std::size_t>(place) % parents.size()],
              .direction = place == 0 && is_gaining ? 0 : static_cast<std::size_t>(turn),
              .lessons = lessons});
    }
  }

  Course& course_of(const Reply& reply) {
    return *std::ranges::find_if(courses_, [&](const Course& course) {
      return std::ranges::any_of(course.candidates,
                                 [&](const Candidate& each) { return each.awaits(reply.id); });
    });
  }

  // The kernel that has the device comes first, then the one with the most at stake.
  void hear_one() {
    const auto next = std::ranges::max_element(replies_, {}, [&](const Reply& reply) {
      const Course& course = course_of(reply);
      return std::pair(&course == current_, prospect_of(course).stake());
    });
    if (next == replies_.end()) {
      return;
    }
    const Reply reply = std::move(*next);
    replies_.erase(next);
    Course& course = course_of(reply);
    turn_to(&course);
    Candidate& candidate = *std::ranges::find_if(
        course.candidates, [&](const Candidate& each) { return each.awaits(reply.id); });
    candidate.hear(reply);
    candidate.repair(is_past(course));
    end_round(course);
  }

  bool is_past(Course& course) const {
    return run_.exchanges.was_asked(candidate_id(course, course.round + 1, 0));
  }

  void end_round(Course& course) {
    if (course.is_asking()) {
      return;
    }
    if (!is_past(course)) {
      course.search.settle();
    }
    if (course.round < run_.settings.rounds && !is_past(course)) {
      course.search.examine_parents();
    }
    for (Candidate& candidate : course.candidates) {
      candidate.repair(is_past(course));
    }
    if (!course.is_asking()) {
      course.ended = std::ranges::any_of(course.candidates, &Candidate::is_pending) ||
                     std::ranges::none_of(course.candidates, &Candidate::was_answered);
      course.candidates.clear();
    }
  }

  Run& run_;
  const double gained_;
  std::deque<Course> courses_;
  Course* current_ = nullptr;
  std::vector<Reply> replies_;
};

}  // namespace

void model_rounds(Run& run, std::deque<Search>& searches, double gained) {
  Rounds(run, searches, gained).hold();
}

}  // namespace kernhone
