// Gives each thread several points. Their loads overlap in flight, and neighbouring rows of a stencil share
// them.
//
// Needs: a frame with no loops and enough points to fill the device afterwards. It keeps every bit.

#include <algorithm>

#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"

namespace kernhone::rewrites {
namespace {

constexpr const char* kernel_form = R"(
$definitions
$outside
const auto @update = [&](const $type $index$parameters) {
  $point
};
if ($whole) {
  $early
  #pragma unroll
  for (int @item = 0; @item < @ITEMS; ++@item) {
    @update($first + $offset$staged);
  }
} else {
  for (int @item = 0; @item < @ITEMS; ++@item) {
    const $type $index = $first + $offset;
    if ($inside) {
      @update($index$direct);
    }
  }
})";

constexpr const char* early_form = R"(
// Loaded first, as the compiler cannot move a load above a store to the same array.
$arrays
#pragma unroll
for (int @item = 0; @item < @ITEMS; ++@item) {
  const $type $index = $first + $offset;
  $loads
})";

// The loads from written arrays that every point makes before it stores anything there.
Accesses early_loads(const Analysis& analysis, const Frame& frame) {
  if (has_tests(frame) || has_returns(frame) || analysis.separation.level != Separation::Level::guarded) {
    return {};
  }
  Nodes statements = setup_statements(frame);
  statements.insert(statements.end(), frame.work.begin(), frame.work.end());
  Accesses loads;
  std::set<std::string> stored;
  for (const Access* access : accesses_of(analysis, statements)) {
    const auto surely = [&](const Node* statement) {
      return analysis.tree.always_runs(*access->node, *statement);
    };
    const auto is_local = [&](int variable) {
      return analysis.variable(variable).storage == Variable::Storage::local &&
             std::ranges::count(frame.indices, variable, &Index::variable) == 0;
    };
    const Node& user = *analysis.tree.parent(*access->node);
    const bool plain =
        !access->writes || (user.kind == Kind::assignment && user.children.size() == 2 && user.range);
    if (access->reads && plain && analysis.is_written(access->array) && !stored.contains(access->array) &&
        is_arithmetic(*access->node) && access->node->range && std::ranges::any_of(statements, surely) &&
        std::ranges::none_of(used_in(*access->node), is_local) &&
        analysis.accesses_in(*access->node).size() == 1) {
      loads.push_back(access);
    }
    stored.insert(access->writes ? access->array : "");
  }
  return loads;
}

Replacements stage_loads(Writer& out, const Frame& frame, Values& values) {
  Replacements replacements;
  for (const Access* access : early_loads(out.analysis(), frame)) {
    const std::string type = out.type_of(*access->node);
    const std::string name = out.new_name(*access->node, "old");
    const std::string place = out.text(*access->node);
    values["parameters"] += ", const " + type + " " + name;
    values["staged"] += ", " + name + out.fill("[@item]");
    values["direct"] += ", " + place;
    values["arrays"] = lines({values["arrays"], type + " " + name + out.fill("[@ITEMS];")});
    values["loads"] = lines({values["loads"], name + out.fill("[@item] =") + " " + place + ";"});
    if (access->writes) {
      const Node& update = *out.analysis().tree.parent(*access->node);
      const std::string value = out.text(update.children[1], replacements);
      replacements[&update] =
          place + " = " + name + " " + update.text.substr(0, update.text.size() - 1) + " " +
          (bare(update.children[1]).kind >= Kind::unary && update.children[1].kind != Kind::parentheses
               ? "(" + value + ")"
               : value);
    } else {
      replacements[access->node] = name;
    }
  }
  values["early"] = replacements.empty() ? "" : out.fill(early_form, values);
  return replacements;
}

}  // namespace

Offer coarsen(const Analysis& analysis, const Frame& frame) {
  const double waves = points_of(analysis, frame) / (std::max(analysis.device.sms, 1) * 2048.0);
  if (frame.indices.empty() || has_loops(frame) || waves < 0.2) {
    return std::nullopt;
  }
  Writer out(analysis);
  out.begin(frame);
  const bool flat = frame.indices.size() == 1;
  const std::string items = out.tune("ITEMS", preferring(waves < 1 ? 2 : 4, {4, 8, 2}));
  NewKernel kernel{.suffix = "coarse"};
  kernel.block = flat ? std::vector{out.tune("BLOCK_X", {256, 128, 512})}
                      : std::vector{out.tune("BLOCK_X", {128, 64, 32}), out.tune("BLOCK_Y", {2, 1, 4})};
  kernel.bounds = flat ? kernel.block[0] : kernel.block[0] + " * " + kernel.block[1];
  Values values = {{"parameters", ""},
                   {"staged", ""},
                   {"direct", ""},
                   {"offset", out.fill(flat ? "@item * @BLOCK_X" : "@item")}};
  std::vector<std::string> others;
  for (std::size_t at = 0; at < frame.indices.size(); ++at) {
    const char axis = static_cast<char>('x' + at);
    const Extent extent = out.extent(frame, frame.indices[at]);
    const std::string size = at < 2 ? kernel.block[at] : "1";
    const std::string thread = at < 2 ? std::string("threadIdx.") + axis : "";
    if (at != (flat ? 0 : 1)) {
      values["definitions"] =
          lines({values["definitions"], extent.definition(extent.at(axis, size, thread))});
      others.push_back(extent.contains());
      kernel.grid.push_back(out.blocks(extent, axis, size));
      continue;
    }
    const std::string first = out.name(extent.name + "_first");
    values.merge(Values{
        {"type", extent.type}, {"index", extent.name}, {"first", first}, {"inside", extent.contains()}});
    values["definitions"] =
        lines({values["definitions"],
               "const " + extent.type + " " + first + " = " +
                   extent.at(axis, size + " * " + items, flat ? thread : thread + " * " + items) + ";"});
    values["whole"] = all_of(
        {extent.begin == extent.origin ? "" : first + " >= " + extent.begin,
         first + " + " + out.fill(flat ? "(@ITEMS - 1) * @BLOCK_X <" : "@ITEMS <=") + " " + extent.end});
    kernel.grid.push_back(out.blocks(extent, axis, size + " * " + items));
  }
  values["outside"] = flat ? "" : out.guarded("!(" + all_of(others) + ")", "return;");
  values["point"] = out.point(frame, stage_loads(out, frame, values));
  kernel.comment = "Each thread does the work of @ITEMS threads of " + analysis.kernel.name +
                   (flat ? "" : ", for consecutive values of `" + values["index"] + "`") +
                   ", so that more loads are in flight at once.";
  kernel.body = out.fill(kernel_form, values);
  out.add_kernel(kernel);
  return out.finish("give each thread several elements");
}

}  // namespace kernhone::rewrites
