#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/program.hpp"
#include "replay/arena.hpp"
#include "replay/lanes.hpp"

namespace kernhone {

// A Variant's directives, in one configuration, for one Workload. Its calls throw ExpressionError.
class Plan {
 public:
  Plan(const Kernel& kernel, const Variant& variant, const Config& config, const Workload& workload,
       const DeviceInfo& device);

  // The first guard that is false, on the addresses that the application had.
  std::optional<std::string> false_guard() const;

  // What a `disjoint` says about two different allocations, in offsets from their starts.
  struct Claim {
    std::size_t allocation = 0;
    std::size_t other = 0;
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };
  std::vector<Claim> claims() const;

  // Of the launches that have any blocks.
  std::vector<Geometry> geometries() const;

  struct Ready {
    std::vector<Launch> launches;
    // The arena's, then the scratch buffers.
    std::vector<Buffer> buffers;
    std::vector<std::unique_ptr<Memory>> scratch;
  };
  // `module` is the variant's Program, compiled.
  Ready bind(Device& device, const Module& module, const Arena& arena) const;

 private:
  struct Names {
    Bytes arguments;
    std::map<std::string, Value> scratch;
  };

  Value value_of(const Expression& expression, const Names& names) const;
  std::vector<std::uint32_t> facts_in(Device& device, const Module& module) const;
  Bytes argument(const Expression& expression, std::uint32_t fact, const Names& names) const;
  std::optional<Geometry> geometry_of(const PlannedLaunch& launch, const Names& names) const;
  void collect_claims(const Expression& guard, std::vector<Claim>& claims) const;

  const Variant& variant_;
  const Workload& workload_;
  const Instance& instance_;
  std::vector<PlannedLaunch> launches_;
  std::optional<std::vector<std::uint32_t>> known_facts_;
  std::map<std::string, std::int64_t> integers_;
  // The parameters, and each leaf of those that are records.
  std::map<std::string, Slot> parts_;
};

}  // namespace kernhone
