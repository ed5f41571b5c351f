#pragma once

#include <string>
#include <vector>

#include "agent/search.hpp"

namespace kernhone {

// One request for a variant, through its repairs. In a resumed run it takes the same steps again from the
// record, at no cost.
class Candidate {
 public:
  Candidate(Run& run, Search& search, std::string id, int round, Commission commission);

  bool awaits(const std::string& id) const { return stage_ == Stage::asked && id == request_id_; }
  bool is_asked() const { return stage_ == Stage::asked; }
  // Its reply has not been written yet, so its round cannot end in this process.
  bool is_pending() const { return stage_ == Stage::pending; }
  bool was_answered() const { return was_answered_; }

  // Has the variant tried.
  void hear(const Reply& reply);
  // Sends it back if it has failed by now, unless its repairs are used up or lead nowhere. Where a
  // later round is on record, only the repairs that are on record too are made again.
  void repair(bool is_past);

 private:
  enum class Stage { asked, pending, tried, ended };

  std::string next_id() const;
  void ask(bool terse);
  Attempt attempt_of(const Reply& reply) const;

  Run& run_;
  Search& search_;
  std::string id_;
  int round_;
  Commission commission_;
  Stage stage_ = Stage::asked;
  std::string request_id_;
  bool was_answered_ = false;
  // The last is the one under repair.
  std::vector<Attempt> failed_;
};

}  // namespace kernhone
