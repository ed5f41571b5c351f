// Computes a contraction tile by tile, through shared memory and registers.
//
// Needs: what contraction_of finds. Each result sees the same operations in the same order as before, so the
// bits stay the same, except in the regrouped form, which adds a sum of products one product at a time.

#include <algorithm>
#include <bit>
#include <ranges>

#include "rewrites/contraction.hpp"
#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"
#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

constexpr const char* kernel_form = R"(
constexpr int @threads_x = @TILE_X / @EACH_X;
constexpr int @threads_y = @TILE_Y / @EACH_Y;
constexpr int @threads = @threads_x * @threads_y;
const int @thread = threadIdx.y * @threads_x + threadIdx.x;
$origins

// A thread's results lie in runs of neighbours, so that one load from shared memory serves a run.
constexpr int @run = sizeof($widest) > 4 ? 2 : 4;
const auto @place_x = [](int @ix) -> int { return (@ix / @run * @threads_x + threadIdx.x) * @run + @ix % @run; };
const auto @place_y = [](int @iy) -> int { return (@iy / @run * @threads_y + threadIdx.y) * @run + @iy % @run; };

$start

// One pair of tiles is filled while the other is in use. The padding avoids bank conflicts.
$tiles
const auto @fetch = [&]($k_type $k_tile) {
  $fetch
};
const auto @accumulate = [&](int @buffer, int @depth$k_parameter) {
  $fragments
  #pragma unroll
  for (int @iy = 0; @iy < @EACH_Y; ++@iy) {
    #pragma unroll
    for (int @ix = 0; @ix < @EACH_X; ++@ix) {
      $combination
    }
  }
};

@fetch($k_first);
int @buffer = 0;
for ($k_type $k_tile = $k_first; $k_tile < $k_end; $k_tile += @TILE_K, @buffer ^= 1) {
  $stage
  __syncthreads();
  @fetch($k_tile + @TILE_K);
  if ($k_tile + @TILE_K <= $k_end) {
    #pragma unroll
    for (int @depth = 0; @depth < @TILE_K; ++@depth) {
      @accumulate(@buffer, @depth$k_argument);
    }
  } else {
    #pragma unroll 1
    for (int @depth = 0; $k_tile + @depth < $k_end; ++@depth) {
      @accumulate(@buffer, @depth$k_argument);
    }
  }
}

$finish)";

constexpr const char* results_form = R"(
#pragma unroll
for (int @iy = 0; @iy < @EACH_Y; ++@iy) {
  #pragma unroll
  for (int @ix = 0; @ix < @EACH_X; ++@ix) {
    $indices
    $code
  }
})";

constexpr const char* elements_form = R"(
#pragma unroll
for (int @slot = 0; @slot < $tile * @TILE_K / @threads; ++@slot) {
  const int @element = @slot * @threads + @thread;
  $code
})";

constexpr const char* fragment_form = R"(
$type $fragment[$each];
#pragma unroll
for (int $at = 0; $at < $each; ++$at) {
  $fragment[$at] = $shared[@buffer][@depth][$place($at)];
})";

Nodes terms_of(const Node& value) {
  const Node& node = unwrapped(value);
  if (node.kind != Kind::binary || node.text != "+") {
    return {&node};
  }
  Nodes terms = terms_of(node.children[0]);
  std::ranges::copy(terms_of(node.children[1]), std::back_inserter(terms));
  return terms;
}

// The products of `sum += a * b + c * d`, which are one fused operation each if they are added singly.
Nodes products_in(const Node& statement) {
  if (statement.kind != Kind::statement || statement.children[0].text != "+=" ||
      !is_floating(statement.children[0].type.kind)) {
    return {};
  }
  const Node& update = statement.children[0];
  const Nodes terms = terms_of(update.children[1]);
  const auto is_product = [&](const Node* term) {
    return term->kind == Kind::binary && term->text == "*" && term->type == update.type;
  };
  return terms.size() > 1 && std::ranges::all_of(terms, is_product) ? terms : Nodes{};
}

class TileWriter {
 public:
  TileWriter(const Analysis& analysis, const Frame& frame, const Contraction& contraction)
      : analysis_(analysis), frame_(frame), work_(contraction), loop_(*contraction.loop), out_(analysis) {}

  Offer write(bool regroup) {
    out_.begin(frame_);
    out_.when(work_.guards);
    out_.rely_on_separation();
    choose_sizes();
    NewKernel kernel{.suffix = "tiled"};
    values_ = {{"k_type", out_.type_of(loop_.counter)},
               {"k", out_.name_of(loop_.counter)},
               {"k_tile", out_.name(out_.name_of(loop_.counter) + "_tile")},
               {"k_first", loop_.first.text()},
               {"k_end", loop_.end.text()}};
    if (const Node& limit = *loop_.limit;
        bare(limit).children.empty() && loop_.end == analysis_.flow.values.at(&limit) &&
        (bare(limit).kind == Kind::integer ||
         analysis_.variable(bare(limit).variable).storage == Variable::Storage::parameter)) {
      values_["k_end"] = out_.text(limit);
    }
    write_origins(kernel);
    write_results();
    std::ranges::for_each(work_.operands, [&](const auto& operand) { write_operand(operand); });
    if (write_combination(regroup) != regroup) {
      return std::nullopt;
    }
    kernel.block = {out_.fill("@TILE_X / @EACH_X"), out_.fill("@TILE_Y / @EACH_Y")};
    kernel.bounds = out_.fill("@TILE_X / @EACH_X * @TILE_Y / @EACH_Y");
    kernel.comment = "A block computes a @TILE_Y by @TILE_X tile of the results of " + analysis_.kernel.name +
                     ", and each thread keeps @EACH_Y by @EACH_X of them in registers. The operands pass "
                     "through shared memory, @TILE_K iterations of `" +
                     values_["k"] + "` at a time, and the next ones are fetched meanwhile.";
    kernel.body = out_.fill(kernel_form, values_);
    out_.add_kernel(kernel);
    return out_.finish(regroup ? "tile the contraction, adding its products singly"
                               : "tile the contraction in shared memory and registers");
  }

 private:
  void add(const std::string& key, const std::string& code) { values_[key] = lines({values_[key], code}); }

  void choose_sizes() {
    std::array<std::size_t, 2> bytes{};
    std::size_t widest = 0;
    for (const Contraction::Operand& operand : work_.operands) {
      bytes.at(operand.side) += std::max<std::size_t>(operand.uses[0]->type.size, 4);
      widest = std::max(widest, operand.uses[0]->type.size);
    }
    const bool triangular = has_tests(frame_);
    const bool heavy = widest * work_.accumulators.size() > 4;
    // How many tiles of 64 by 64 there are for each multiprocessor.
    const double load =
        points_of(analysis_, frame_) / (triangular ? 2 : 1) / 4096 / std::max(analysis_.device.sms, 1);
    using List = std::vector<std::int64_t>;
    const bool large = load >= 1.5 && !heavy && work_.operands.size() <= 4;
    // Two stages of both tiles have to fit in the 48 KiB that a kernel can declare.
    const std::int64_t depth =
        (large ? 16 : 32) / static_cast<std::int64_t>(std::bit_ceil((bytes[0] + bytes[1] + 7) / 8));
    out_.tune("TILE_Y", !large ? List{64, 32} : triangular ? List{64, 128} : List{128, 64});
    out_.tune("TILE_X", load < 0.75 ? List{32, 64}
                        : !large    ? List{64, 32}
                        : load >= 7 ? List{128, 64}
                                    : List{64, 128});
    out_.tune("TILE_K", depth >= 16 ? List{depth, depth / 2} : List{depth, depth * 2});
    out_.tune("EACH_Y", large ? List{8} : List{4, 8});
    out_.tune("EACH_X", !large ? List{4} : load >= 7 ? List{8, 4} : List{4, 8});
    const Values sizes = {{"x", std::to_string(bytes[0])},
                          {"y", std::to_string(bytes[1])},
                          {"threads", out_.fill("(@TILE_X / @EACH_X * @TILE_Y / @EACH_Y)")}};
    out_.require(out_.fill("$threads >= 64 && min(@TILE_X, @TILE_Y) * @TILE_K >= $threads", sizes));
    out_.require(out_.fill("2 * @TILE_K * ((@TILE_X + 4) * $x + (@TILE_Y + 4) * $y) <= 49152", sizes));
    for (const Contraction::Operand& operand : work_.operands) {
      widest_ = operand.uses[0]->type.size == widest ? operand.uses[0] : widest_;
    }
  }

  void write_origins(NewKernel& kernel) {
    values_["widest"] = out_.type_of(*widest_);
    Values corners;
    for (std::size_t at = 0; at < frame_.indices.size(); ++at) {
      const char axis = static_cast<char>('x' + at);
      const Extent& extent = extents_.emplace_back(out_.extent(frame_, frame_.indices[at]));
      const std::string size = at == 2 ? "1" : out_.name(at == 0 ? "TILE_X" : "TILE_Y");
      const std::string corner = corners[frame_.indices[at].marker] =
          at == 2 ? extent.name : out_.name(extent.name + "_tile");
      add("origins", "const " + extent.type + " " + corner + " = " + extent.at(axis, size) + ";");

      const Limits range = limits(frame_, frame_.indices[at]);
      out_.when({extreme_text(range.ends, -1) + " > " + extreme_text(range.begins, 1)});
      kernel.grid.push_back(out_.blocks(extent, axis, size));
    }
    if (extents_.size() > 2 && extents_[2].begin != extents_[2].origin) {
      add("origins", out_.guarded(extents_[2].name + " < " + extents_[2].begin, "return;"));
    }
    for (Polynomial fact : frame_.facts) {
      if (!fact.mentions(frame_.indices[0].marker) || !fact.mentions(frame_.indices[1].marker)) {
        continue;
      }
      for (const std::size_t side : {0, 1}) {
        const bool rises = fact.coefficient(frame_.indices[side].marker) == 1;
        fact = rises ? fact + Polynomial::atom(out_.name(side == 0 ? "TILE_X" : "TILE_Y")) - 1 : fact;
      }
      add("origins", out_.guarded(fact_text(-1 - out_.named(frame_, fact, corners)),
                                  "return;  // None of this tile's results is wanted."));
    }
  }

  std::string index_definitions(const std::array<bool, 2>& sides) {
    std::vector<std::string> definitions;
    for (const std::size_t side : {1, 0}) {
      const std::string place = out_.fill(side == 0 ? "@place_x(@ix)" : "@place_y(@iy)");
      definitions.push_back(
          sides.at(side) ? extents_[side].definition(out_.name(extents_[side].name + "_tile") + " + " + place)
                         : "");
    }
    return lines(definitions);
  }

  // Runs the code for each of the thread's results that the original computed.
  std::string for_results(const std::string& code) {
    std::vector<std::string> conditions = {extents_[1].contains(), extents_[0].contains()};
    for (const Polynomial& fact : frame_.facts) {
      const auto concerns = [&](const Index& index) { return fact.mentions(index.marker); };
      conditions.push_back(
          std::ranges::count_if(frame_.indices, concerns) > 1 ? fact_text(out_.named(frame_, fact)) : "");
    }
    return out_.fill(results_form, {{"indices", index_definitions({true, true})},
                                    {"code", out_.guarded(all_of(conditions), code)}});
  }

  // Whether the prologue touches the cell's array only by plain statements on the cell, so that it can work
  // on the register instead. If so, whether it starts by reading it.
  std::optional<bool> promote(const Access& cell, const std::string& value,
                              Replacements& replacements) const {
    Accesses own = accesses_of(analysis_, work_.prologue);
    std::erase_if(own, [&](const Access* each) { return each->array != cell.array; });
    if (!std::ranges::all_of(own, [&](const Access* each) {
          return each->same_place(cell) && !each->atomic && each->node->range;
        })) {
      return std::nullopt;
    }
    std::ranges::for_each(own, [&](const Access* each) { replacements[each->node] = value; });
    const auto surely = [&](const Node* statement) {
      return analysis_.tree.always_runs(*own[0]->node, *statement);
    };
    return own.empty() || own[0]->reads || std::ranges::none_of(work_.prologue, surely);
  }

  void write_results() {
    Replacements promoted;
    std::vector<std::string> early;
    std::vector<std::string> late;
    std::vector<std::string> restore;
    Variables wanted;
    for (const Accumulator& accumulator : work_.accumulators) {
      const std::string type = out_.type_of(accumulator.target());
      const std::string name = out_.new_name(accumulator.target(), "results");
      const std::string value = name + out_.fill("[@iy][@ix]");
      const std::string target = out_.text(accumulator.target());
      add("start", type + " " + name + out_.fill("[@EACH_Y][@EACH_X] = {};"));
      std::ranges::for_each(accumulator.uses, [&](const Node* use) { in_loop_[use] = value; });
      const auto is_local = [&](int variable) {
        return analysis_.variable(variable).storage == Variable::Storage::local &&
               std::ranges::count(frame_.indices, variable, &Index::variable) == 0;
      };
      const bool promotable =
          accumulator.cell != nullptr && std::ranges::none_of(used_in(accumulator.target()), is_local);
      const auto reads = promotable ? promote(*accumulator.cell, value, promoted) : std::nullopt;
      (reads ? early : late).push_back(reads.value_or(true) ? value + " = " + target + ";" : "");
      restore.push_back((accumulator.cell != nullptr ? "" : type + " ") + target + " = " + value + ";");
      wanted.merge(used_in(accumulator.target()));
    }
    Nodes prologue;
    for (const Node* each : std::views::reverse(work_.prologue)) {
      if (analysis_.stores(*each) || !slice({&each, 1}, wanted).empty()) {
        wanted.merge(used_in(*each));
        prologue.insert(prologue.begin(), each);
      }
    }
    add("start", for_results(lines({lines(early), out_.statements(prologue, promoted), lines(late)})));
    const auto after = std::ranges::find_if(
        work_.epilogue, [&](const Node* each) { return std::ranges::count(work_.prologue, each) == 0; });
    add("finish", for_results(lines({out_.statements({work_.epilogue.begin(), after}), lines(restore),
                                     out_.statements({after, work_.epilogue.end()})})));
  }

  void write_operand(const Contraction::Operand& operand) {
    const Node& whole = *operand.uses[0];
    const Node& fetched = operand.load != nullptr ? *operand.load : unwrapped(whole);
    const Extent& extent = extents_[operand.side];
    const bool along_x = operand.side == 0;
    Values names = values_;
    names.merge(Values{{"tile", out_.name(along_x ? "TILE_X" : "TILE_Y")},
                       {"each", out_.name(along_x ? "EACH_X" : "EACH_Y")},
                       {"at", out_.name(along_x ? "ix" : "iy")},
                       {"place", out_.name(along_x ? "place_x" : "place_y")},
                       {"type", out_.type_of(whole)},
                       {"shared", out_.new_name(whole, extent.name + "_shared")},
                       {"next", out_.new_name(whole, extent.name + "_next")},
                       {"fragment", out_.new_name(whole, extent.name)}});
    // Neighbouring threads fetch along whichever way the operand lies in memory.
    names["across"] =
        out_.fill(operand.contiguous_in_loop ? "@element / @TILE_K" : "@element % $tile", names);
    names["down"] = out_.fill(operand.contiguous_in_loop ? "@element % @TILE_K" : "@element / $tile", names);
    const std::string next = out_.fill("$next[@slot]", names);
    add("tiles", out_.fill("__shared__ __align__(16) $type $shared[2][@TILE_K][$tile + @run];", names));
    add("tiles", out_.type_of(fetched) + " " + out_.fill("$next[$tile * @TILE_K / @threads] = {};", names));
    names["code"] = lines(
        {extent.definition(out_.name(extent.name + "_tile") + " + " + names["across"]),
         out_.fill("const $k_type $k = $k_tile + $down;", names),
         out_.guarded(all_of({extent.contains(), out_.fill("$k < $k_end", names)}),
                      lines({out_.statements(operand.inputs), next + " = " + out_.text(fetched) + ";"}))});
    add("fetch", out_.fill(elements_form, names));
    names["code"] = out_.fill("$shared[@buffer][$down][$across] =", names) + " " +
                    out_.text(unwrapped(whole), {{&fetched, next}}) + ";";
    add("stage", out_.fill(elements_form, names));
    add("fragments", out_.fill(fragment_form, names));
    std::ranges::for_each(operand.uses,
                          [&](const Node* use) { in_loop_[use] = out_.fill("$fragment[$at]", names); });
  }

  // Whether anything was regrouped.
  bool write_combination(bool regroup) {
    const auto uses = [&](int variable) { return work_.combination_uses.contains(variable); };
    values_["k_parameter"] = uses(loop_.counter) ? out_.fill(", $k_type $k", values_) : "";
    values_["k_argument"] = uses(loop_.counter) ? out_.fill(", $k_tile + @depth", values_) : "";
    values_["combination"] =
        index_definitions({uses(frame_.indices[0].variable), uses(frame_.indices[1].variable)});
    bool regrouped = false;
    for (const Node* statement : work_.combination) {
      const bool sums = std::ranges::all_of(work_.accumulators,
                                            [](const Accumulator& each) { return each.operation == "+"; });
      const Nodes products = regroup && sums ? products_in(*statement) : Nodes{};
      for (const Node* product : products) {
        add("combination", out_.text(statement->children[0].children[0], in_loop_) +
                               " += " + out_.text(*product, in_loop_) + ";");
      }
      regrouped |= !products.empty();
      add("combination", products.empty() ? out_.statements({statement}, in_loop_) : "");
    }
    return regrouped;
  }

  const Analysis& analysis_;
  const Frame& frame_;
  const Contraction& work_;
  const Loop& loop_;
  Writer out_;
  Values values_;
  std::vector<Extent> extents_;
  const Node* widest_ = nullptr;
  // The registers that stand for accumulators and operands.
  Replacements in_loop_;
};

Offer tile(const Analysis& analysis, const Frame& frame, bool regroup) {
  const auto contraction = contraction_of(analysis, frame);
  return contraction ? TileWriter(analysis, frame, *contraction).write(regroup) : std::nullopt;
}

}  // namespace

Offer tile_contraction(const Analysis& analysis, const Frame& frame) { return tile(analysis, frame, false); }
Offer tile_regrouped_contraction(const Analysis& analysis, const Frame& frame) {
  return tile(analysis, frame, true);
}

}  // namespace kernhone::rewrites
