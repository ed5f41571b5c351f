#include "capture/capture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "capture/messages.hpp"
#include "capture/regions.hpp"
#include "kernel/symbol.hpp"
#include "support/compression.hpp"

namespace kernhone {
namespace {

recording::Wish wish_for(const Target& target) {
  const Instance& instance = target.kernel->instances.at(target.instance);
  recording::Wish wish{.symbol = target.symbol, .deep = has_pointers_in_memory(instance)};
  // One launch is enough to search on, so the others must not take the room of other kernels.
  const auto heaviest = std::ranges::max_element(
      target.picks, {}, [](const Pick& pick) { return pick.launches * pick.seconds; });
  for (const Pick& pick : target.picks) {
    (pick.launches > 0 && &pick == &*heaviest ? wish.ordinals : wish.spare_ordinals).push_back(pick.ordinal);
  }
  for (const Slot& slot : instance.slots) {
    wish.parameters.emplace_back(slot.offset, instance.types.at(slot.type).size);
    for (const Leaf& leaf : leaves_of(instance.types, slot.type)) {
      if (instance.types.at(leaf.type).kind == TypeKind::pointer) {
        wish.pointers.push_back(slot.offset + leaf.offset);
      }
    }
  }
  for (const Global& global : instance.globals) {
    wish.globals.push_back(base_name(global.name));
  }
  return wish;
}

std::string name_of(const Target& target, const recording::Shot& shot) {
  return fmt::format("launch {} of {}", shot.ordinal + 1, target.picks.at(0).out_of);
}

Workload workload_of(const fs::path& folder, const Target& target, const recording::Shot& shot) {
  const std::vector<Global>& globals = target.kernel->instances.at(target.instance).globals;
  const auto found = std::ranges::find(target.picks, shot.ordinal, &Pick::ordinal);
  const Pick pick = found != target.picks.end() ? *found : Pick();
  const auto& g = shot.geometry;
  Workload workload{.name = name_of(target, shot),
                    .instance = target.instance,
                    .geometry = {{g[0], g[1], g[2]}, {g[3], g[4], g[5]}, g[6], target.is_cooperative},
                    .arguments = shot.arguments,
                    .launches = pick.launches,
                    .seconds = pick.seconds,
                    // Between the shots of a kernel that is launched again and again, much goes unseen.
                    .just_written = shot.is_new && pick.out_of == 1};
  for (const recording::Block& block : shot.blocks) {
    const auto global = std::ranges::find(globals, plain_signature(block.symbol), &Global::name);
    if (block.symbol.empty() || global != globals.end()) {
      workload.allocations.push_back(
          {.address = block.address,
           .size = block.size,
           .global = block.symbol.empty() ? -1 : static_cast<int>(global - globals.begin()),
           .before = block.before,
           .after = block.after,
           .on_host = block.on_host});
    }
  }
  follow_types(*target.kernel, workload, [&](const Allocation& allocation) {
    std::ifstream file(folder / allocation.before, std::ios::binary);
    return expand(file, allocation.size);
  });
  return workload;
}

}  // namespace

void ask_for_launches(const fs::path& folder, std::span<const Target> targets, std::uint64_t room) {
  std::vector<recording::Wish> wishes;
  for (const Target& target : targets) {
    recording::Wish& wish = wishes.emplace_back(wish_for(target));
    // Launches come in the application's order, so room is held back for those that matter more.
    wish.room = wishes.size() == 1 ? room : room / 4 * 3;
    wish.spare_room = room / 2;
  }
  write_file(folder / recording::wishes_file, nlohmann::json(wishes).dump());
}

bool has_all_launches(const fs::path& folder, std::span<const Target> targets) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    for (const Pick& pick : targets[i].picks) {
      if (std::error_code fault; !fs::exists(folder / recording::shot_file(i, pick.ordinal), fault)) {
        return false;
      }
    }
  }
  return true;
}

Captured read_launches(const fs::path& folder, std::span<const Target> targets, const Kernel& kernel) {
  Captured captured{.failure =
                        "none of its launches could be captured, as they change from run to run, or are in "
                        "conditional parts of graphs"};
  bool in_graph = false;
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().extension() != ".shot") {
      continue;
    }
    const auto shot = nlohmann::json::parse(read_file(file.path())).get<recording::Shot>();
    if (const Target& target = targets[shot.wish]; target.kernel == &kernel && shot.failure.empty()) {
      captured.workloads.push_back(workload_of(folder, target, shot));
      in_graph = in_graph || shot.in_graph;
    } else if (target.kernel == &kernel) {
      captured.failure = "it could not be captured: " + shot.failure;
      captured.gaps.push_back(fmt::format("{}, as {}", name_of(target, shot), shot.failure));
    }
  }
  std::ranges::sort(captured.gaps);
  if (in_graph) {
    captured.gaps.emplace_back(
        "the data that it finds inside its CUDA graph, as memory is captured when the graph has ended");
  }
  std::ranges::sort(captured.workloads, {}, [](const Workload& each) {
    return std::tuple(-each.launches * each.seconds, -each.seconds, each.name);
  });
  if (!captured.workloads.empty() && captured.workloads[0].launches > 0) {
    captured.failure.clear();
  }
  return captured;
}

}  // namespace kernhone
