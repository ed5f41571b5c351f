#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/snapshots.hpp"
#include "runner/precedents.hpp"
#include "runner/probes.hpp"
#include "runner/supervised.hpp"

namespace kernhone {

// A real workload or a probe, and what the original makes of it.
struct Case {
  Probe probe;
  // The real workload that it is, or is derived from, in Mep::workloads.
  std::size_t source = 0;
  Depth depth = Depth::thorough;
  // Why it is no evidence, or "".
  std::string failure;
  bool tried = false;
  std::unique_ptr<Arena> arena;
  std::unique_ptr<Reference> reference;
  Precedents precedents;
  Execution original;
  double elapsed = 0;

  bool is_real() const { return probe.data == Probe::Data::real; }
  const Workload& workload() const { return probe.workload; }
};

// The original's side of every comparison. A case is prepared when first needed, and then stays on the
// device.
class Cases {
 public:
  Cases(Supervised& device, const Job& job, Snapshots& snapshots, const Originals& originals);

  // The real ones first, in the order of Mep::workloads.
  std::deque<Case>& all();
  // Whether it counts. If so, its arena and reference are there until the next call.
  bool prepare(std::size_t index);

  // A probe on which the original crashes costs the worker, and with it every case so far. Once that has
  // happened, this finds the others that do so, before more is built.
  void scout();

  const Module& original(const Workload& workload) const { return *plain_.at(workload.instance); }
  Launch original_launch(const Arena& arena, const Geometry& geometry) const;
  // Restores the arena first.
  Execution run_original(Arena& arena, const Geometry& geometry);
  // Whether the original's result on a prepared probe changes with the order of its blocks, in which case the
  // probe no longer counts. Only a device that cannot see races needs this.
  bool drop_if_it_races(Case& each);
  // Of a variant's run on the case, in seconds.
  double time_limit(const Case& each) const;
  // With the launch axes that the kernel never reads set to 1: along those, threads only repeat each other.
  Geometry reference_geometry(const Workload& workload) const;

 private:
  Launch launch_in(const Module& module, const Arena& arena, const Geometry& geometry) const;
  bool begin(const Case& each, std::string_view what);
  std::unique_ptr<Arena> arena_for(const Case& each);
  void build(Case& each);
  void blank_rewritten_values(Case& each);
  std::string reasons_against(const Case& each) const;
  void learn_rounding(Case& each);
  bool learn_from_wider(Case& each);
  void make_room(const Case& each);

  Supervised& device_;
  const Job& job_;
  Snapshots& snapshots_;
  std::vector<std::unique_ptr<Module>> plain_;
  std::vector<std::unique_ptr<Module>> widened_;
  std::map<std::size_t, std::vector<Binary>> halves_;
  std::deque<Case> cases_;
  bool has_scouted_ = false;
};

// A run that takes longer than this is not repeated without need.
inline constexpr double slow_run = 0.05;

}  // namespace kernhone
