#include "runner/pruning.hpp"

#include <algorithm>
#include <set>

#include "replay/plan.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The same on every GPU that CUDA supports.
constexpr std::uint32_t deepest_block = 64;
constexpr std::uint32_t tallest_grid = 65535;

bool fits(const Geometry& geometry, const DeviceInfo& device) {
  const auto& [grid, block, shared, cooperative] = geometry;
  return block.volume() > 0 && block.volume() <= static_cast<std::uint64_t>(device.max_threads) &&
         block.z <= deepest_block && std::max(grid.y, grid.z) <= tallest_grid && shared <= device.shared;
}

// The names that decide whether and how the code is launched.
std::set<std::string> names_at_launch(const Variant& variant, const Config& config) {
  std::set<std::string> names;
  const auto add = [&](const Expression& expression) {
    std::ranges::move(names_in(expression), std::inserter(names, names.end()));
  };
  std::ranges::for_each(variant.guards, add);
  std::ranges::for_each(variant.scratch, add, &Scratch::count);
  for (const Expression& requirement : variant.requirements) {
    const auto is_settled = [&](const std::string& name) {
      return config.contains(name) || name.starts_with("device.");
    };
    if (!std::ranges::all_of(names_in(requirement), is_settled)) {
      add(requirement);
    }
  }
  for (const PlannedLaunch& launch : variant.plan) {
    std::ranges::for_each(launch.grid, add);
    std::ranges::for_each(launch.block, add);
    std::ranges::for_each(launch.arguments, add);
    add(launch.shared);
  }
  return names;
}

}  // namespace

bool fits_device(const Mep& mep, const Variant& variant, const Config& config, const DeviceInfo& device) {
  return variant.plan.empty() || std::ranges::all_of(mep.workloads, [&](const Workload& workload) {
           try {
             const Plan plan(mep.kernel, variant, config, workload, device);
             return plan.false_guard() || std::ranges::all_of(plan.geometries(), [&](const Geometry& each) {
                      return fits(each, device);
                    });
           } catch (const ExpressionError&) {
             // Its Trial will say what is wrong.
             return true;
           }
         });
}

std::string fingerprint(const Variant& variant, const Question& question) {
  const std::set<std::string> names = names_at_launch(variant, question.config);
  Config launching = question.config;
  std::erase_if(launching, [&](const auto& entry) { return !names.contains(entry.first); });
  std::string text = config_text(launching);
  for (const Binary& binary : question.binaries) {
    text += "\n" + digest(binary.ok ? binary.image : binary.log) + join(binary.entries, " ");
  }
  return digest(text);
}

}  // namespace kernhone
