// Gives each thread four neighbouring points, and moves their elements with 16-byte loads and stores.
//
// Needs: a frame with no loops or tests, arrays that are kept apart by guards, and rows that are aligned in
// the sample. Edges and rows that turn out not to be aligned take the original's path. It keeps every bit.

#include <algorithm>

#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"

namespace kernhone::rewrites {
namespace {

constexpr const char* helper = R"(
template <typename @Value>
struct __align__(16) @Pack {
  @Value @at[4];
};

__device__ inline bool @is_aligned(const void* @address) {
  return reinterpret_cast<unsigned long long>(@address) % 16 == 0;
})";

constexpr const char* kernel_form = R"(
$definitions
$outside
if ($whole) {
  const $type $index = $first;
  $addresses
  if ($aligned) {
    $loads
    #pragma unroll
    for (int @item = 0; @item < 4; ++@item) {
      const $type $index = $first + @item;
      $packed
    }
    $stores
    return;
  }
}
for ($type $index = $first; $index < $first + 4; ++$index) {
  if ($inside) {
    $point
  }
})";

// Whether every path through the node makes one of the accesses.
bool surely(const Node& node, const Accesses& accesses) {
  const auto does = [&](const Node& child) { return surely(child, accesses); };
  if (node.kind == Kind::branch || node.kind == Kind::conditional) {
    return does(node.children[0]) || (does(node.children[1]) && does(node.children[2]));
  }
  if (node.kind == Kind::control || node.text == "&&" || node.text == "||") {
    return node.kind == Kind::binary && does(node.children[0]);
  }
  return std::ranges::count(accesses, &node, &Access::node) > 0 || std::ranges::any_of(node.children, does);
}

bool aligned_in_sample(const Analysis& analysis, const Frame& frame, const Access& access) {
  Polynomial start = access.index.with(frame.indices[0].marker, 0);
  for (const Index& index : frame.indices) {
    const auto stride = start.coefficient(index.marker);
    if (!stride || !stride->uniform() || !analysis.sample.holds(stride->operand_text() + " % 4 == 0")) {
      return false;
    }
    start = start.with(index.marker, 0);
  }
  return start.uniform() && analysis.sample.holds(start.operand_text() + " % 4 == 0") &&
         analysis.sample.holds("aligned(" + access.array + ", 16)");
}

// The accesses to each place that can move as a whole pack.
std::vector<Accesses> packs_of(const Analysis& analysis, const Frame& frame, const Nodes& statements) {
  std::vector<Accesses> packs;
  const Accesses all = accesses_of(analysis, statements);
  for (const Access* access : all) {
    Accesses same;
    std::ranges::copy_if(all, std::back_inserter(same),
                         [&](const Access* other) { return other->same_place(*access); });
    const bool written = analysis.is_written(access->array);
    Accesses needed = same;
    std::erase_if(needed, [&](const Access* other) { return written && !other->writes; });
    if (same[0] == access && access->index.coefficient(frame.indices[0].marker) == 1 &&
        access->field.empty() && is_arithmetic(*access->node) && access->node->type.size >= 4 &&
        analysis.variable(access->variable).storage == Variable::Storage::parameter &&
        access->index == access->element && std::ranges::none_of(same, &Access::atomic) &&
        (!written || std::ranges::count(all, access->array, &Access::array) == std::ssize(same)) &&
        std::ranges::any_of(statements, [&](const Node* each) { return surely(*each, needed); }) &&
        aligned_in_sample(analysis, frame, *access)) {
      packs.push_back(same);
    }
  }
  return packs;
}

// Reads of the elements beside a pack's own come from the pack too, where they fall inside it.
void reuse_for_neighbours(Writer& out, const Access& centre, const std::string& pack,
                          Replacements& replacements) {
  for (const Access& other : out.analysis().flow.accesses) {
    const std::int64_t offset = (other.index - centre.index).constant().value_or(0);
    if (other.array == centre.array && offset != 0 && std::abs(offset) < 4 && other.node->range &&
        !replacements.contains(other.node)) {
      const std::string distance = std::to_string(std::abs(offset));
      replacements[other.node] =
          out.fill(offset < 0 ? "(@item >= $by ? $pack.@at[(@item - $by) & 3] : $own)"
                              : "(@item + $by < 4 ? $pack.@at[(@item + $by) & 3] : $own)",
                   {{"by", distance}, {"pack", pack}, {"own", out.text(*other.node)}});
    }
  }
}

Replacements write_packs(Writer& out, const std::vector<Accesses>& packs, Values& values) {
  Replacements replacements;
  const auto add = [&](const std::string& key, const std::string& code) {
    values[key] = lines({values[key], code});
  };
  for (const Accesses& same : packs) {
    const Access& access = *same[0];
    const bool written = out.analysis().is_written(access.array);
    const Values names = {{"type", out.type_of(*access.node)},
                          {"pack", out.new_name(*access.node, "pack")},
                          {"address", out.new_name(*access.node, "start")},
                          {"place", out.text(*access.node)}};
    add("addresses", (written ? "" : "const ") + out.fill("$type* const $address = &$place;", names));
    values["aligned"] = all_of({values["aligned"], out.fill("@is_aligned($address)", names)});
    add("loads", out.fill(std::ranges::any_of(same, &Access::reads)
                              ? "@Pack<$type> $pack = *reinterpret_cast<const @Pack<$type>*>($address);"
                              : "@Pack<$type> $pack;",
                          names));
    add("stores", written ? out.fill("*reinterpret_cast<@Pack<$type>*>($address) = $pack;", names) : "");
    std::ranges::for_each(
        same, [&](const Access* each) { replacements[each->node] = out.fill("$pack.@at[@item]", names); });
    reuse_for_neighbours(out, access, names.at("pack"), replacements);
  }
  return replacements;
}

}  // namespace

Offer vectorise(const Analysis& analysis, const Frame& frame) {
  if (frame.indices.empty() || has_loops(frame) || has_tests(frame) || has_returns(frame) ||
      analysis.separation.level != Separation::Level::guarded ||
      points_of(analysis, frame) < analysis.device.sms * 2048.0) {
    return std::nullopt;
  }
  Nodes statements = setup_statements(frame);
  statements.insert(statements.end(), frame.work.begin(), frame.work.end());
  const std::vector<Accesses> packs = packs_of(analysis, frame, statements);
  Variables wanted;
  std::ranges::for_each(packs, [&](const Accesses& each) { wanted.merge(used_in(*each[0]->node)); });
  const Nodes inputs = slice(statements, wanted);
  const auto is_definition = [](const Node* each) {
    return each->kind == Kind::variable || each->kind == Kind::declaration;
  };
  if (packs.empty() || !accesses_of(analysis, inputs).empty() ||
      !std::ranges::all_of(inputs, is_definition)) {
    return std::nullopt;
  }
  Writer out(analysis);
  out.begin(frame);
  NewKernel kernel{.suffix = "vectors"};
  const bool flat = frame.indices.size() == 1;
  kernel.block = flat ? std::vector{out.tune("BLOCK_X", {256, 128, 512})}
                      : std::vector{out.tune("BLOCK_X", {64, 32, 128}), out.tune("BLOCK_Y", {4, 2, 8})};
  kernel.bounds = flat ? kernel.block[0] : kernel.block[0] + " * " + kernel.block[1];
  const Extent along = out.extent(frame, frame.indices[0]);
  if (along.origin != "0") {
    return std::nullopt;
  }
  const std::string first = out.name(along.name + "_first");
  Values values = {{"type", along.type},
                   {"index", along.name},
                   {"first", first},
                   {"inside", along.contains()},
                   {"point", out.point(frame)},
                   {"whole", all_of({along.begin == "0" ? "" : first + " >= " + along.begin,
                                     first + " + 4 <= " + along.end})},
                   {"definitions", "const " + along.type + " " + first + " = (" +
                                       along.at('x', kernel.block[0], "threadIdx.x") + ") * 4;"},
                   {"addresses", out.statements(inputs)}};
  kernel.grid = {out.blocks(along, 'x', kernel.block[0] + " * 4")};
  std::vector<std::string> others;
  for (std::size_t at = 1; at < frame.indices.size(); ++at) {
    const Extent extent = out.extent(frame, frame.indices[at]);
    const std::string size = at == 1 ? kernel.block[1] : "1";
    values["definitions"] +=
        "\n" + extent.definition(extent.at(static_cast<char>('x' + at), size, at == 1 ? "threadIdx.y" : ""));
    others.push_back(extent.contains());
    kernel.grid.push_back(out.blocks(extent, static_cast<char>('x' + at), size));
  }
  values["outside"] = flat ? "" : out.guarded("!(" + all_of(others) + ")", "return;");
  values["packed"] = out.point(frame, write_packs(out, packs, values));
  kernel.comment =
      "Each thread does the work of " + analysis.kernel.name + " for four consecutive values of `" +
      along.name +
      "`, with 16-byte loads and stores. Edges and rows that are not aligned go one element at a time.";
  kernel.body = out.fill(kernel_form, values);
  out.add_helper(out.fill(helper));
  out.add_kernel(kernel);
  return out.finish("move four elements at a time with vector loads");
}

}  // namespace kernhone::rewrites
