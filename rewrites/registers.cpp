// The rewrites that leave each thread's operations as they are, and so keep every bit of the results: places
// that a loop keeps updating move into registers, loops unroll, and pointers become __restrict__ behind
// guards.
//
// `reshape` needs a frame, and also tunes the block's shape, with the contiguous index along x.
// `polish` needs nothing; it keeps the launch, and tunes __launch_bounds__ and the padding of shared arrays.

#include <algorithm>

#include "rewrites/dependence.hpp"
#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"
#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

using List = std::vector<std::int64_t>;

// Without guards, a load may still take the read-only path if no store of its own thread can come before it.
void use_read_only_loads(Writer& out, Replacements& replacements) {
  const Analysis& analysis = out.analysis();
  if (analysis.separation.level != Separation::Level::assumed || analysis.flow.cooperates ||
      analysis.kernel.features.atomics || analysis.is_opencl()) {
    return;
  }
  for (const Access& access : analysis.flow.accesses) {
    const auto repeats_with_store = [&](const Node* loop) {
      return analysis.tree.within(*access.node, *loop) && analysis.stores(*loop);
    };
    const auto repeats = [](const Node& node) {
      return node.kind == Kind::loop || node.kind == Kind::control;
    };
    if (access.writes || std::ranges::any_of(find_all(analysis.body.root, repeats), repeats_with_store)) {
      return;
    }
    if (!analysis.is_written(access.array) && is_arithmetic(*access.node) && access.node->type.size >= 4 &&
        access.node->range && access.node->kind == Kind::subscript && access.node->text.empty() &&
        analysis.variable(access.variable).storage == Variable::Storage::parameter) {
      const std::string load = "__ldg(&" + out.text(*access.node, replacements) + ")";
      replacements[access.node] = load;
    }
  }
}

std::vector<Accumulator> register_cells(Writer& out, const Loop& loop) {
  const Analysis& analysis = out.analysis();
  const Node& body = loop.node->children[3];

  if (analysis.separation.level == Separation::Level::none || analysis.flow.cooperates ||
      loop.start == nullptr || jumps_out(body) || analysis.tree.live_after(loop.counter, *loop.node)) {
    return {};
  }
  Guards guards;
  std::vector<Accumulator> cells = cells_of(analysis, loop, guards);
  std::erase_if(cells,
                [&](const Accumulator& each) { return !analysis.tree.always_runs(each.target(), body); });
  if (!cells.empty()) {
    out.when(guards);
    out.rely_on_separation();
  }
  return cells;
}

struct Changes {
  Replacements replacements;
  std::vector<std::string> list;
};

// The compiler unrolls such a loop whole, and a pragma could only make it do less.
bool is_short(const Analysis& analysis, const Loop& loop) {
  const auto is_constant = [&](const std::string& name) { return analysis.is_positive_constant(name); };
  return std::ranges::all_of(loop.entry().atoms(), is_constant) && analysis.trips(loop) <= 32;
}

void tune_loop(Writer& out, const Loop& loop, const List& unrolls, Changes& changes) {
  Replacements& replacements = changes.replacements;
  const std::vector<Accumulator> cells = register_cells(out, loop);
  const bool unrolls_itself = is_short(out.analysis(), loop);
  if (cells.empty() && unrolls_itself) {
    return;
  }
  add_guards(changes.list, cells.empty() ? Guards{} : Guards{"keep the sum in a register"});
  add_guards(changes.list, unrolls_itself ? Guards{} : Guards{"unroll"});
  std::vector<std::string> loads;
  std::vector<std::string> stores;
  for (const Accumulator& cell : cells) {
    const std::string name = out.new_name(cell.target(), cell.operation == "+" ? "sum" : "value");
    const std::string place = out.text(cell.target());
    const bool reads = std::ranges::any_of(
        cell.uses, [&](const Node* use) { return out.analysis().flow.access_at(*use)->reads; });
    loads.push_back(out.type_of(cell.target()) + " " + name + " = " + (reads ? place : "0") + ";");
    stores.push_back(place + " = " + name + ";");
    std::ranges::for_each(cell.uses, [&](const Node* use) { replacements[use] = name; });
  }
  std::string code =
      lines({lines(loads), unrolls_itself ? "" : "#pragma unroll " + out.tune("UNROLL", unrolls),
             out.text(*loop.node, replacements), lines(stores)});
  if (!cells.empty()) {
    // A loop that never runs stores nothing.
    const Node& test = unwrapped(loop.node->children[1]);
    const Node* counter = &bare(test.children[&test.children[1] == loop.limit ? 0 : 1]);
    code = out.guarded(out.text(test, {{counter, out.operand(*loop.start)}}), code);
  }
  const bool in_block = out.analysis().tree.parent(*loop.node)->kind == Kind::block;
  replacements[loop.node] =
      in_block && out.starts_line(*loop.node) ? code : out.fill("{\n  $code\n}", {{"code", code}});
}

Changes tune_statements(Writer& out, const Nodes& statements, const List& unrolls) {
  const Analysis& analysis = out.analysis();
  Changes changes;
  use_read_only_loads(out, changes.replacements);
  add_guards(changes.list, changes.replacements.empty() ? Guards{} : Guards{"use read-only loads"});
  for (const Loop& loop : analysis.flow.loops) {
    const bool inside = std::ranges::any_of(
        statements, [&](const Node* each) { return analysis.tree.within(*loop.node, *each); });
    if (inside && loop.counted() && analysis.innermost(loop) && loop.node->value == 0 && loop.node->range) {
      tune_loop(out, loop, unrolls, changes);
    }
  }
  if (analysis.separation.level == Separation::Level::guarded && !analysis.separation.guards.empty()) {
    changes.list.emplace_back("restrict the pointers");
  }
  return changes;
}

void tune_padding(Writer& out, const Nodes& statements, Changes& changes) {
  const Analysis& analysis = out.analysis();
  if (padding_edits(analysis, "").empty()) {
    return;
  }
  const std::vector<Edit> edits = padding_edits(analysis, out.tune("PAD", {1, 0}));
  for (const Node* statement : statements) {
    if (statement->kind != Kind::declaration || !statement->range) {
      continue;
    }
    const std::size_t begin = statement->range->begin;
    std::vector<Edit> own;
    for (const Edit& edit : edits) {
      if (begin <= edit.range.begin && edit.range.end <= statement->range->end) {
        own.push_back({{edit.range.begin - begin, edit.range.end - begin}, edit.text});
      }
    }
    if (!own.empty()) {
      changes.replacements[statement] = apply_edits(statement->range->in(analysis.body.text), own);
      add_guards(changes.list, {"pad shared arrays"});
    }
  }
}

// A commit's subject has room for two.
std::string strategy_of(std::vector<std::string> list, const std::string& last) {
  list.push_back(last);
  return list.size() == 1
             ? last
             : list[0] + " and " + list[list.size() > 2 && list[1] == "unroll" ? list.size() - 1 : 1];
}

std::string comment_of(const Analysis& analysis, std::vector<std::string> list, const std::string& last) {
  list.push_back(last);
  return "The operations of " + analysis.kernel.name +
         " in the same order. The changes: " + join(list, ", ") + ".";
}

}  // namespace

Offer reshape(const Analysis& analysis, const Frame& frame) {
  Writer out(analysis);
  out.begin(frame);
  NewKernel kernel{.suffix = "reshaped"};
  const bool few = points_of(analysis, frame) < analysis.device.sms * 256.0;
  if (frame.indices.size() > 1) {
    kernel.block = {out.tune("BLOCK_X", preferring(analysis.warp(), {32, 64, 128})),
                    out.tune("BLOCK_Y", few ? List{2, 1, 4} : List{8, 4, 2})};
  } else if (!frame.indices.empty()) {
    kernel.block = {
        out.tune("BLOCK_X", few && has_loops(frame) ? List{32, 64, 16, 128} : List{256, 128, 512, 64})};
  }
  const Changes changes = tune_statements(out, frame.work, few ? List{32, 16, 8} : List{8, 4, 16, 1});
  const bool lifted = frame.indices.size() > analysis.flow.indices.size();
  const bool swapped =
      frame.indices.size() > 1 && std::ranges::any_of(analysis.flow.indices, [&](const ThreadIndex& each) {
        return each.marker == frame.indices[0].marker && each.axis != 'x';
      });
  const std::string change = lifted    ? "move the inner loop into the grid"
                             : swapped ? "swap the thread indices to coalesce"
                                       : "tune the block shape";
  kernel.comment = comment_of(analysis, changes.list, change);
  out.add_plain_kernel(frame, kernel, out.point(frame, changes.replacements));
  return out.finish(lifted || swapped ? change : strategy_of(changes.list, change));
}

Offer polish(const Analysis& analysis) {
  const auto threads = analysis.sample.value("block.x * block.y * block.z");
  const auto is_static = [&](int variable) {
    return analysis.variable(variable).storage == Variable::Storage::global;
  };
  if (!threads || std::ranges::any_of(declared_in(analysis.body.root), is_static)) {
    return std::nullopt;
  }
  Writer out(analysis);
  const Nodes statements = statements_of(analysis.body.root);
  Changes changes = tune_statements(out, statements, {4, 8, 1, 16});
  tune_padding(out, statements, changes);
  List residents = {1};
  for (const std::int64_t target : {1024, 1536, 2048}) {
    if (target / *threads > residents.back() && target / *threads <= 32) {
      residents.push_back(target / *threads);
    }
  }
  std::string bounds;
  if (!analysis.is_opencl()) {
    bounds = out.tune("MAX_THREADS", {*threads});
    out.when({"block.x * block.y * block.z <= " + bounds});
    // On AMD the second bound means something else.
    bounds += analysis.device.amd_target.empty() ? ", " + out.tune("MIN_BLOCKS", residents) : "";
    changes.list.emplace_back("set launch bounds");
  }
  if (changes.list.empty()) {
    return std::nullopt;
  }
  const std::string last = changes.list.back();
  changes.list.pop_back();
  NewKernel kernel{.suffix = analysis.is_opencl() ? "polished" : "bounded",
                   .comment = comment_of(analysis, changes.list, last),
                   .bounds = bounds,
                   .body = out.statements(statements, changes.replacements),
                   .grid = {"grid"},
                   .block = {"block"},
                   .shared = "shared"};
  for (const Access& access : analysis.flow.accesses) {
    if (analysis.flow.cooperates && access.reads && analysis.is_written(access.array) &&
        access.variable >= 0 && !analysis.variable(access.variable).restricted) {
      kernel.exchanged.insert(access.array);
    }
  }
  out.add_kernel(kernel);
  return out.finish(strategy_of(changes.list, last));
}

}  // namespace kernhone::rewrites
