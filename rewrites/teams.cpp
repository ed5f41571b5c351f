// Gives each of the original's threads a team, which shares out the iterations of its loops.
//
// Needs: a loop at the top of the work whose iterations are independent but for sums, minima and maxima.
// Statements between such loops that store nothing are repeated by the whole team; its leader runs the
// others.

#include <algorithm>
#include <bit>

#include "rewrites/contraction.hpp"
#include "rewrites/dependence.hpp"
#include "rewrites/table.hpp"
#include "rewrites/writer.hpp"
#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

constexpr const char* warp_helper = R"(
// Combines the values of the @LANES neighbouring threads of a team, and gives each the result.
template <typename @Value>
__device__ @Value $name(@Value @value) {
  for (int @distance = @LANES / 2; @distance > 0; @distance /= 2) {
    const @Value @other = $shuffled;
    @value = $combined;
  }
  return @value;
})";

constexpr const char* row_helper = R"(
// Combines the values of the @LANES threads of a team, which is whole warps, and gives each the result.
template <typename @Value>
__device__ @Value $name(@Value @value) {
  for (int @distance = $half_warp; @distance > 0; @distance /= 2) {
    const @Value @other = $shuffled;
    @value = $combined;
  }
  if (@LANES > $warp) {
    __shared__ @Value @of_warp[@TEAMS][@LANES / $warp];
    if (threadIdx.x % $warp == 0) {
      @of_warp[threadIdx.y][threadIdx.x / $warp] = @value;
    }
    __syncthreads();
    @value = @of_warp[threadIdx.y][0];
    for (int @warp = 1; @warp < @LANES / $warp; ++@warp) {
      const @Value @other = @of_warp[threadIdx.y][@warp];
      @value = $combined;
    }
    __syncthreads();
  }
  return @value;
})";

constexpr const char* column_helper = R"(
// Combines the values of the @LANES threads that share a threadIdx.x, and gives each the result.
template <typename @Value>
__device__ @Value $name(@Value @value) {
  __shared__ @Value @partial[@LANES][@TEAMS];
  @partial[threadIdx.y][threadIdx.x] = @value;
  __syncthreads();
  for (unsigned @distance = @LANES / 2; @distance > 0; @distance /= 2) {
    if (threadIdx.y < @distance) {
      const @Value @other = @partial[threadIdx.y + @distance][threadIdx.x];
      @value = $combined;
      @partial[threadIdx.y][threadIdx.x] = @value;
    }
    __syncthreads();
  }
  @value = @partial[0][threadIdx.x];
  __syncthreads();
  return @value;
})";

// OpenCL C has neither shuffles nor templates, and only a kernel can declare local memory.
constexpr const char* local_helper = R"(
// Combines the values of the @LANES work-items of a team, and gives each the result.
__device__ $type $name($type @value, __shared__ $type* @partial) {
  @partial += $team;
  @partial[threadIdx.$axis$step] = @value;
  __syncthreads();
  for (unsigned @distance = @LANES / 2; @distance > 0; @distance /= 2) {
    if (threadIdx.$axis < @distance) {
      const $type @other = @partial[(threadIdx.$axis + @distance)$step];
      @value = $combined;
      @partial[threadIdx.$axis$step] = @value;
    }
    __syncthreads();
  }
  @value = @partial[0];
  __syncthreads();
  return @value;
})";

// A statement of the work, and who runs it.
struct Part {
  enum class Runner { everyone, leader, shared_out };

  const Node* node = nullptr;
  Runner runner = Runner::everyone;
  const Loop* loop = nullptr;
  Independence independence;
};
using Runner = Part::Runner;

std::optional<std::vector<Part>> parts_of(const Analysis& analysis, const Frame& frame) {
  std::vector<Part> parts;
  for (const Node* node : frame.work) {
    Part part{node, analysis.stores(*node) ? Runner::leader : Runner::everyone, analysis.flow.loop_at(*node)};
    const auto independence = part.loop != nullptr ? independence_of(analysis, *part.loop) : std::nullopt;
    const auto regroups = [](const Accumulator& each) {
      return each.cell == nullptr || each.operation == "+";
    };
    if (independence && analysis.trips(*part.loop).value_or(16) >= 16 &&
        std::ranges::all_of(independence->accumulators, regroups)) {
      part.runner = Runner::shared_out;
      part.independence = *independence;
    }
    parts.push_back(part);
  }
  auto rest = parts.end();
  for (; rest != parts.begin() && rest[-1].runner != Runner::shared_out; --rest) {
    rest[-1].runner = Runner::leader;
  }
  // What the leader alone computes must not be needed by the others.
  const auto hoards = [&](const Part& part) {
    const auto escapes = [&](int variable) { return analysis.tree.live_after(variable, *part.node); };
    const bool declares = part.node->kind == Kind::variable || part.node->kind == Kind::declaration;
    return part.runner == Runner::leader &&
           (declares || std::ranges::any_of(assigned_in(*part.node), escapes));
  };
  return rest == parts.begin() || std::any_of(parts.begin(), rest, hoards) ? std::nullopt
                                                                           : std::optional(parts);
}

class TeamWriter {
 public:
  TeamWriter(const Analysis& analysis, const Frame& frame, std::vector<Part> parts)
      : analysis_(analysis), frame_(frame), parts_(std::move(parts)), out_(analysis) {}

  Proposal write() {
    out_.begin(frame_);
    choose_shape();
    const std::string teams = out_.name("TEAMS");
    const std::string lanes = out_.name("LANES");
    kernel_.block = columns_ ? std::vector{teams, lanes} : std::vector{lanes, teams};
    kernel_.bounds = lanes + " * " + teams;
    write_indices();
    for (const Part& part : parts_) {
      write_part(part);
    }
    flush();
    kernel_.body = lines({lines(local_arrays_), lines(code_)});
    kernel_.suffix = columns_ ? "columns" : "rows";
    kernel_.comment =
        "Each thread of " + analysis_.kernel.name +
        " is now a team of @LANES threads, which take turns at the iterations of its loops. " +
        (columns_ ? "The @TEAMS teams of a block stand side by side, so that they read neighbouring elements."
                  : "A team's threads are neighbours, so that consecutive iterations run together.");
    out_.add_kernel(kernel_);
    return out_.finish(columns_ ? "split each column's loop across a block"
                                : "share each row's loop among a team of threads");
  }

 private:
  void choose_shape() {
    int along_loop = 0;
    std::optional<std::int64_t> trips;
    for (const Part& part : parts_) {
      for (const Access* access :
           part.runner == Runner::shared_out ? analysis_.accesses_in(*part.node) : Accesses{}) {
        trips = std::max(trips, analysis_.trips(*part.loop));
        if (!frame_.indices.empty() && access->index.mentions(part.loop->marker) &&
            access->index.mentions(frame_.indices[0].marker)) {
          along_loop += is_contiguous(*access, part.loop->marker)          ? 1
                        : is_contiguous(*access, frame_.indices[0].marker) ? -1
                                                                           : 0;
        }
      }
    }
    const double points = points_of(analysis_, frame_);
    // The lanes that would fill the device, and the most that would each have a few iterations.
    const auto wanted =
        std::bit_ceil(static_cast<std::uint64_t>(std::max(analysis_.device.sms, 1) * 1024.0 / points));
    const auto useful =
        std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(trips.value_or(32) / 4, 4)));
    columns_ = along_loop < 0 && points >= 8;
    if (columns_) {
      const auto lanes =
          static_cast<std::int64_t>(std::clamp<std::uint64_t>(std::min(wanted, useful), 4, 128));
      out_.tune("LANES", preferring(lanes, {lanes / 2, lanes * 2}));
      out_.tune("TEAMS", preferring(std::min<std::int64_t>(1024 / lanes, 32), {16, 8, 32}));
      helper_ = column_helper;
    } else if (useful < 64) {
      const auto lanes = static_cast<std::int64_t>(useful);
      out_.tune("LANES", preferring(lanes, {32, 16, 8, 4}));
      out_.tune("TEAMS", preferring(256 / lanes, {8, 16, 32}));
      helper_ = warp_helper;
    } else {
      const auto lanes =
          static_cast<std::int64_t>(std::clamp<std::uint64_t>(std::min(wanted * 2, useful * 2), 64, 1024));
      out_.tune("LANES",
                preferring(lanes, lanes <= 256 ? std::vector<std::int64_t>{128, analysis_.warp(), 256,
                                                                           analysis_.warp() == 64 ? 512 : 64}
                                               : std::vector<std::int64_t>{1024, 512, 256}));
      out_.tune("TEAMS", points < 8 ? std::vector<std::int64_t>{1}
                                    : preferring(std::max<std::int64_t>(256 / lanes, 1), {1, 4}));
      helper_ = row_helper;
    }
    out_.require(out_.fill("@LANES * @TEAMS <= $most && @LANES * @TEAMS >= $warp",
                           {{"most", std::to_string(std::min(analysis_.device.max_threads, 1024))},
                            {"warp", std::to_string(analysis_.warp())}}));
  }

  void write_indices() {
    std::vector<std::string> conditions;
    for (std::size_t at = 0; at < frame_.indices.size(); ++at) {
      const char axis = static_cast<char>('x' + at);
      const Extent extent = out_.extent(frame_, frame_.indices[at]);
      const std::string per_block = at == 0 ? out_.name("TEAMS") : "1";
      code_.push_back(extent.definition(extent.at(axis, per_block,
                                                  at > 0     ? ""
                                                  : columns_ ? "threadIdx.x"
                                                             : "threadIdx.y")));
      conditions.push_back(extent.contains());
      kernel_.grid.push_back(out_.blocks(extent, axis, per_block));
    }
    code_.push_back(
        out_.fill("const int @lane = threadIdx.$axis;\n// A team with no work stays, as it has to reach the "
                  "$points.\n$qualifier @active = $conditions;",
                  {{"axis", columns_ ? "y" : "x"},
                   {"points", helper_ == warp_helper && !analysis_.is_opencl() ? "shuffles" : "barriers"},
                   {"qualifier", has_tests(frame_) ? "bool" : "const bool"},
                   {"conditions", conditions.empty() ? "threadIdx.y == 0" : all_of(conditions)}}));
    for (const Step& step : frame_.setup) {
      if (step.node() != nullptr) {
        seen_.push_back({step.node()});
      }
      if (step.statement != nullptr) {
        write_local(*step.statement);
      } else {
        emit(out_.fill("@active = @active && $test;", {{"test", out_.test(frame_, step)}}));
      }
    }
  }

  // Statements in a row that share a condition share an `if`.
  void emit(const std::string& code, const std::string& condition = "") {
    if (condition != open_condition_) {
      flush();
    }
    open_condition_ = condition;
    open_.push_back(code);
  }

  void flush() {
    code_.push_back(out_.guarded(open_condition_, lines(open_)));
    open_.clear();
  }

  void write_local(const Node& node) {
    if (node.kind != Kind::variable && node.kind != Kind::declaration) {
      return emit(out_.statements({&node}), out_.name("active"));
    }
    Replacements replacements;
    for (const Node* variable : find_all(node, Kind::variable)) {
      const auto divides = [](const Node& each) {
        return (each.text == "/" || each.text == "%") && is_integer(each.type.kind);
      };
      if (analysis_.accesses_in(*variable).empty() && find_all(*variable, divides).empty()) {
        continue;
      }
      const Node& value = variable->children[0];
      if (!is_arithmetic(value) && value.type.kind != TypeKind::pointer &&
          value.type.kind != TypeKind::record) {
        throw Unprintable();
      }
      const std::string idle = value.type.kind == TypeKind::record
                                   ? "decltype(" + out_.name_of(variable->variable) + "){}"
                               : is_arithmetic(value) ? "0"
                                                      : "nullptr";
      replacements[&value] =
          out_.fill("@active ? $value : $idle", {{"value", out_.operand(value)}, {"idle", idle}});
    }
    emit(out_.statements({&node}, replacements));
  }

  // Whether two accesses, from different parts, may be to one place by different threads.
  bool clash(const Part& early, const Access& a, const Part& late, const Access& b) const {
    const bool apart = a.array != b.array && (analysis_.separation.level == Separation::Level::guarded ||
                                              (!a.writes && !early.independence.accumulators.empty()));
    if ((!a.writes && !b.writes) || apart ||
        (runner_of(early, a) == Runner::leader && runner_of(late, b) == Runner::leader)) {
      return false;
    }
    const bool in_step = runner_of(early, a) == Runner::shared_out &&
                         runner_of(late, b) == Runner::shared_out && early.loop->first == late.loop->first &&
                         early.loop->end == late.loop->end && a.array == b.array && a.field == b.field &&
                         !a.atomic && !b.atomic &&
                         a.index.renamed(early.loop->marker, late.loop->marker) == b.index;
    return !in_step;
  }

  static Runner runner_of(const Part& part, const Access& access) {
    const auto holds = [&](const Accumulator& each) {
      return each.cell != nullptr && each.cell->same_place(access);
    };
    return std::ranges::any_of(part.independence.accumulators, holds) ? Runner::leader : part.runner;
  }

  void order_after_earlier_parts(const Part& part) {
    bool needs_barrier = false;
    for (std::size_t at = 0; at < seen_.size(); ++at) {
      for (const Access* a : analysis_.accesses_in(*seen_[at].node)) {
        for (const Access* b : analysis_.accesses_in(*part.node)) {
          if (clash(seen_[at], *a, part, *b)) {
            needs_barrier |= at >= settled_;
            kernel_.exchanged.insert(a->array == b->array ? a->array : "");
          }
        }
      }
    }
    if (needs_barrier) {
      emit("__syncthreads();");
      settled_ = seen_.size();
    }
    seen_.push_back(part);
  }

  std::string combine(const Accumulator& accumulator, const std::string& part) {
    const std::string& operation = accumulator.operation;
    const bool compares = operation == "<" || operation == ">";
    const std::string stem = "team_" + (operation == "+"   ? "sum"
                                        : !compares        ? operation
                                        : operation == "<" ? "least"
                                                           : "greatest");
    const std::string combined = operation == "+" ? "@value + @other"
                                 : compares       ? "@other " + operation + " @value ? @other : @value"
                                                  : operation + "(@value, @other)";
    if (analysis_.is_opencl()) {
      return combine_locally(stem, out_.type_of(accumulator.target()), out_.fill(combined), part);
    }
    out_.add_helper(out_.fill(helper_, {{"name", out_.name(stem)},
                                        {"combined", out_.fill(combined)},
                                        {"shuffled", out_.shuffle(out_.name("value"))},
                                        {"warp", std::to_string(analysis_.warp())},
                                        {"half_warp", std::to_string(analysis_.warp() / 2)}}));
    return out_.name(stem) + "(" + part + ")";
  }

  std::string combine_locally(const std::string& stem, const std::string& type, const std::string& combined,
                              const std::string& part) {
    const std::string ending = "_" + lower_case(replace_all(type, " ", "_"));
    const Values values = {{"type", type},
                           {"name", out_.name(stem + ending)},
                           {"array", out_.name("partial" + ending)},
                           {"combined", combined},
                           {"part", part},
                           {"axis", columns_ ? "y" : "x"},
                           {"team", out_.fill(columns_ ? "threadIdx.x" : "threadIdx.y * @LANES")},
                           {"step", columns_ ? out_.fill(" * @TEAMS") : ""}};
    out_.add_helper(out_.fill(local_helper, values));
    add_guards(local_arrays_, {out_.fill("__shared__ $type $array[@LANES * @TEAMS];", values)});
    return out_.fill("$name($part, $array)", values);
  }

  // The original stores to a cell only if it gets to an update.
  std::string store_condition(const Loop& loop, const Accumulator& accumulator, const std::string& part) {
    const auto written = [&](const Access& other) {
      const auto surely = [&](const Node* statement) {
        return analysis_.tree.always_runs(*other.node, *statement);
      };
      return other.writes && other.same_place(*accumulator.cell) && std::ranges::any_of(frame_.work, surely);
    };
    if (std::ranges::any_of(analysis_.flow.accesses, written)) {
      return "";
    }
    const Node& body = loop.node->children[3];
    if (loop.entry().uniform() && analysis_.tree.always_runs(accumulator.target(), body) &&
        !jumps_out(body)) {
      out_.when({fact_text(loop.entry())});
      return "";
    }
    return part + " != 0";
  }

  void write_loop(const Loop& loop, const Independence& independence) {
    out_.when(independence.guards);
    out_.rely_on_separation(independence.needs_separation);
    const std::string lane = out_.name("lane");
    Replacements replacements = {
        {loop.start, loop.first == 0 ? lane : out_.operand(*loop.start) + " + " + lane},
        {loop.advance, out_.name_of(loop.counter) + " += " + out_.name("LANES")}};
    std::vector<std::string> totals;
    std::vector<std::string> stores;
    for (const Accumulator& accumulator : independence.accumulators) {
      const std::string part = out_.new_name(accumulator.target(), "part");
      const std::string target = out_.text(accumulator.target());
      const bool sums = accumulator.operation == "+";
      emit(out_.type_of(accumulator.target()) + " " + part + " = " + (sums ? "0" : target) + ";");
      std::ranges::for_each(accumulator.uses, [&](const Node* use) { replacements[use] = part; });
      totals.push_back((accumulator.cell != nullptr ? part : target) +
                       (sums && accumulator.cell == nullptr ? " += " : " = ") + combine(accumulator, part) +
                       ";");
      if (accumulator.cell != nullptr) {
        stores.push_back(
            out_.guarded(store_condition(loop, accumulator, part), target + " += " + part + ";"));
      }
    }
    const bool unrolls = loop.node->value == 0 && analysis_.innermost(loop);
    const std::string pragma =
        unrolls ? "#pragma unroll " + out_.tune("UNROLL", helper_ == warp_helper
                                                              ? std::vector<std::int64_t>{2, 1, 4}
                                                              : std::vector<std::int64_t>{8, 16, 4})
                : "";
    emit(lines({out_.comment_before(*loop.node), pragma, out_.text(*loop.node, replacements)}),
         out_.name("active"));
    emit(lines(totals));
    emit(lines(stores), out_.fill("@active && @lane == 0"));
  }

  void write_part(const Part& part) {
    // The leader's closing statements share one block, so that what they declare stays in scope.
    const auto shares = [](const Part& each) { return each.runner == Runner::shared_out; };
    const bool closing = std::none_of(&part, std::as_const(parts_).data() + parts_.size(), shares);
    if (closing && (&part)[-1].runner == Runner::shared_out) {
      for (const Part* each = &part; each != parts_.data() + parts_.size(); ++each) {
        order_after_earlier_parts(*each);
      }
    } else if (!closing) {
      order_after_earlier_parts(part);
    }
    if (part.runner == Runner::shared_out) {
      write_loop(*part.loop, part.independence);
    } else if (part.runner == Runner::leader) {
      emit(out_.statements({part.node}), out_.fill("@active && @lane == 0"));
    } else {
      write_local(*part.node);
    }
  }

  const Analysis& analysis_;
  const Frame& frame_;
  std::vector<Part> parts_;
  Writer out_;
  NewKernel kernel_;
  bool columns_ = false;
  const char* helper_ = nullptr;
  std::vector<std::string> local_arrays_;
  std::vector<std::string> code_;
  std::vector<std::string> open_;
  std::string open_condition_;
  // The parts so far, and how many of them came before the last barrier.
  std::vector<Part> seen_;
  std::size_t settled_ = 0;
};

}  // namespace

Offer share_loops(const Analysis& analysis, const Frame& frame) {
  // With this many results, tiles read far less memory than teams can.
  if (points_of(analysis, frame) >= analysis.device.sms * 512.0 && contraction_of(analysis, frame)) {
    return std::nullopt;
  }
  auto parts = has_returns(frame) || analysis.flow.effect != Node::Effect::none ? std::nullopt
                                                                                : parts_of(analysis, frame);
  return parts ? Offer(TeamWriter(analysis, frame, std::move(*parts)).write()) : std::nullopt;
}

}  // namespace kernhone::rewrites
