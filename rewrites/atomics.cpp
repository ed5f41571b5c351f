// Takes the contention out of atomicAdd. Sums into one place gather in registers and then across the warp;
// sums into places that depend on data gather in the block's shared memory.
//
// Needs: a frame with one index, and an array that is only ever the target of atomicAdd, whose result is
// unused. The array's size is not needed: places beyond the private copy are added to directly.

#include <algorithm>

#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"

namespace kernhone::rewrites {
namespace {

constexpr const char* kernel_form = R"(
$before
const $type @stride = gridDim.x * @BLOCK_X;
for ($type $index = $first; $index < $end; $index += @stride) {
  $point
}
$after)";

constexpr const char* bins_before = R"(
__shared__ $type $copy[@BINS];
for (int @bin = threadIdx.x; @bin < @BINS; @bin += @BLOCK_X) {
  $copy[@bin] = 0;
}
__syncthreads();
const auto $add = [&]($type* @address, $type @amount) {
  const long long @bin = @address - $array;
  if (@bin >= 0 && @bin < @BINS) {
    atomicAdd(&$copy[@bin], @amount);
  } else {
    atomicAdd(@address, @amount);
  }
};)";

constexpr const char* bins_after = R"(
__syncthreads();
for (int @bin = threadIdx.x; @bin < @BINS; @bin += @BLOCK_X) {
  if ($copy[@bin] != 0) {
    atomicAdd(&$array[@bin], $copy[@bin]);
  }
})";

constexpr const char* total_after = R"(
for (int @distance = $half_warp; @distance > 0; @distance /= 2) {
  $copy += $shuffled;
}
if (threadIdx.x % $warp == 0 && $copy != 0) {
  atomicAdd($address, $copy);
})";

// Groups of additions that can share one private copy.
std::vector<Accesses> targets_of(const Analysis& analysis) {
  std::map<std::string, Accesses> groups;
  for (const Access& access : analysis.flow.accesses) {
    const auto only_adds = [&](const Access& other) {
      return other.array != access.array ||
             (other.node->text == "atomicAdd" && analysis.tree.parent(*other.node)->kind == Kind::statement &&
              is_arithmetic(*other.node));
    };
    const bool by_data = access.index.mentions("(#") || access.index.mentions("[#");
    if (access.atomic && (access.index.uniform() || by_data) &&
        std::ranges::all_of(analysis.flow.accesses, only_adds)) {
      groups[access.array + (by_data ? "" : " " + access.index.text())].push_back(&access);
    }
  }
  std::vector<Accesses> targets;
  std::ranges::transform(groups, std::back_inserter(targets), [](const auto& group) { return group.second; });
  return targets;
}

}  // namespace

Offer privatise_atomics(const Analysis& analysis, const Frame& frame) {
  const std::vector<Accesses> targets = targets_of(analysis);
  if (frame.indices.size() != 1 || has_returns(frame) || analysis.flow.effect != Node::Effect::none ||
      targets.empty()) {
    return std::nullopt;
  }
  Writer out(analysis);
  out.begin(frame);
  const std::string threads = out.tune("BLOCK_X", {256, 512, 1024});
  const Extent extent = out.extent(frame, frame.indices[0]);
  Values values = {{"type", extent.type},
                   {"index", extent.name},
                   {"first", extent.at('x', threads, "threadIdx.x")},
                   {"end", extent.end}};
  Replacements replacements;
  std::size_t bin_bytes = 0;
  for (const Accesses& additions : targets) {
    const Access& first = *additions[0];
    const bool single = first.index.uniform();
    Values names = {
        {"type", out.type_of(*first.node)},
        {"array", first.array},
        {"address", first.index == 0 ? first.array : first.array + " + " + first.index.operand_text()},
        {"copy", out.new_name(*first.node, single ? "total" : "bins")},
        {"add", out.new_name(*first.node, "add")},
        {"warp", std::to_string(analysis.warp())},
        {"half_warp", std::to_string(analysis.warp() / 2)}};
    names["shuffled"] = out.shuffle(names.at("copy"));
    values["before"] = lines({values["before"], out.fill(single ? "$type $copy = 0;" : bins_before, names)});
    values["after"] = lines({values["after"], out.fill(single ? total_after : bins_after, names)});
    bin_bytes += single ? 0 : first.node->type.size;
    for (const Access* addition : additions) {
      const std::string amount = out.text(addition->node->children[1]);
      const bool converts = bare(addition->node->children[1]).type != addition->node->type;
      replacements[addition->node] =
          single ? names.at("copy") +
                       " += " + (converts ? "static_cast<" + names.at("type") + ">(" + amount + ")" : amount)
                 : names.at("add") + "(" + out.text(addition->node->children[0]) + ", " + amount + ")";
    }
  }
  if (bin_bytes > 0) {
    out.require(out.tune("BINS", {1024, 256, 4096}) + " * " + std::to_string(bin_bytes) + " <= 49152");
  }
  values["point"] = out.guarded(extent.begin == extent.origin ? "" : extent.name + " >= " + extent.begin,
                                out.point(frame, replacements));
  out.add_kernel(
      {.suffix = "private",
       .comment =
           "A few blocks stride over the work of " + analysis.kernel.name +
           ". Each gathers its atomic additions privately, and adds them to global memory once, at the end.",
       .bounds = threads,
       .body = out.fill(kernel_form, values),
       .grid = {"min(" + out.blocks(extent, 'x', threads) + ", device.sms * " +
                out.tune("BLOCKS_PER_SM", {4, 8, 2}) + ")"},
       .block = {threads}});
  return out.finish("gather atomic additions in private copies");
}

}  // namespace kernhone::rewrites
