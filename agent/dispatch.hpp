#pragma once

#include <list>
#include <set>

#include "agent/task.hpp"
#include "runner/scheduler.hpp"

namespace kernhone {

// Has workers do the stages of agent/stages.hpp, and calls the model for them. A worker that is lost is
// replaced by one that goes on from its last note.
class Dispatcher {
 public:
  Dispatcher(Run& run, PatternStore& patterns, std::unique_ptr<Scheduler> scheduler);
  Dispatcher(const Dispatcher&) = delete;
  ~Dispatcher();

  void prepare(bool adds_device);
  void search_kernels();
  void finish();

 private:
  // One Task's way to its end, through as many workers as it takes.
  struct Errand {
    Task task;
    // Its worker's, or empty between workers.
    fs::path folder;
    std::string standing;
    // When its worker was first seen to have ended with no Conclusion.
    double ended = never;
    std::set<std::string> awaited;
    // Workers in a row that were lost before they had found anything.
    int losses = 0;
    bool is_done = false;

    std::string name() const;
  };

  void see_through();
  void add_searches();
  void start_those_that_can();
  void watch(Errand& errand);
  void conclude(Errand& errand, const Conclusion& conclusion);
  void lose(Errand& errand, const std::string& how, const std::string& advice);
  void release(Errand& errand);
  void hear_replies();
  void show_status() const;

  Run& run_;
  PatternStore& patterns_;
  std::unique_ptr<Scheduler> scheduler_;
  std::list<Errand> errands_;
  decltype(Task::failures) failures_;
};

}  // namespace kernhone
