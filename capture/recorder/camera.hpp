#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "capture/messages.hpp"

namespace kernhone::recording {

// A launch, whichever of the runtime's functions makes it.
struct Call {
  const char* symbol = nullptr;
  void* function = nullptr;
  std::array<std::uint32_t, 7> geometry{};
  void* stream = nullptr;
  void** parameters = nullptr;
  // Laid out as the Wish says, where there are no `parameters`.
  const void* packed = nullptr;
  void* node = nullptr;
  // Why it cannot be captured, or null.
  const char* obstacle = nullptr;
};

// Takes the Shots that are wished for, from inside the application's calls to its runtime.
class Camera {
 public:
  explicit Camera(std::filesystem::path folder);

  // Null if the kernel is not wanted.
  const Wish* wish_for(std::string_view symbol) const;

  // The symbol of a variable with internal linkage cannot be told from its name, so all are noted.
  void saw_module(std::string_view cubin);
  void saw_variable(std::string_view symbol);
  // A thread calls both around each launch.
  void before(const Call& call);
  void after(const Call& call, bool launched);
  // An executable graph was made or updated, as a whole or in one node.
  void saw_graph(void* graph, const std::vector<Call>& calls);
  void saw_node(void* graph, const Call& call);
  // A graph cannot be stopped between its nodes, so each finds memory as the whole graph left it.
  void after_graph(void* graph, void* stream);

 private:
  struct Subject {
    Wish wish;
    std::size_t index = 0;
    std::uint64_t launches = 0;
    std::set<std::vector<int>> patterns;
    std::set<std::vector<void*>> sites;
  };

  // A Call of a Subject, which outlasts the caller's arguments.
  struct Pose {
    Subject* subject = nullptr;
    void* function = nullptr;
    std::array<std::uint32_t, 7> geometry{};
    std::vector<std::uint8_t> arguments;
    void* node = nullptr;
    const char* obstacle = nullptr;
  };

  Subject* subject_of(const Call& call);
  std::optional<Pose> pose_of(const Call& call);
  // Memory as it is now, if the subject's next launch is wanted and no other process has taken it.
  std::optional<Shot> shoot(const Pose& pose);
  void add_globals(void* launched, const Wish& wish, Shot& shot);
  void take(const Pose& pose, Shot& shot);
  void deliver(const Shot& shot) const;
  std::filesystem::path claim_of(const Shot& shot) const;

  std::filesystem::path folder_;
  std::map<std::string, Subject, std::less<>> subjects_;
  // Held from before a launch to after it, so that no other thread's kernel writes in between.
  std::recursive_mutex launching_;
  std::map<void*, std::vector<Pose>> graphs_;
  std::optional<Shot> open_;
  // The digests of what the last shot found.
  std::set<std::string> last_found_;
  std::mutex variables_mutex_;
  std::set<std::string> variables_;
};

}  // namespace kernhone::recording
