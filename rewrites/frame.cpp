#include "rewrites/frame.hpp"

#include <algorithm>

#include "rewrites/dependence.hpp"

namespace kernhone::rewrites {
namespace {

constexpr std::int64_t guessed_length = 1024;

Nodes split_declarations(const Nodes& statements) {
  Nodes parts;
  for (const Node* statement : statements) {
    const bool splits =
        statement->kind == Kind::declaration && std::ranges::all_of(statement->children, is_arithmetic);
    for (const Node& part : splits ? std::span(statement->children) : std::span(statement, 1)) {
      parts.push_back(&part);
    }
  }
  return parts;
}

// The indices that a fact concerns, if it is a sum of indices, their negatives and uniform terms.
std::optional<std::vector<Index>> indices_in(const Frame& frame, Polynomial fact) {
  std::vector<Index> found;
  for (const Index& index : frame.indices) {
    const auto factor = fact.coefficient(index.marker);
    if (factor == 1 || factor == -1) {
      found.push_back(index);
      fact = fact.with(index.marker, 0);
    }
  }
  return fact.uniform() ? std::optional(found) : std::nullopt;
}

void add_tests(const Analysis& analysis, Frame& frame, const Node& condition, bool negated) {
  for (const Test& test : tests_of(condition, negated)) {
    bool folded = analysis.flow.meanings.contains(test);
    for (const Polynomial& fact : folded ? analysis.flow.meanings.at(test) : Facts{}) {
      const auto indices = indices_in(frame, fact);
      frame.facts.insert(frame.facts.end(), indices ? 1 : 0, fact);
      folded &= indices && indices->size() == 1;
    }
    if (!folded) {
      frame.setup.push_back({.test = test});
    }
  }
}

// The original may have no race and still update one place from several of a thread's iterations.
std::optional<Guards> iterations_apart(const Analysis& analysis, const Loop& loop) {
  Guards guards;
  const Accesses accesses = analysis.accesses_in(*loop.node);
  for (const Access* store : accesses) {
    for (const Access* other : store->writes ? accesses : Accesses{}) {
      if (other->array != store->array || (store->atomic && other->atomic)) {
        continue;
      }
      const auto apart = never_meet(analysis, *store, *other, loop, false);
      if (!apart) {
        return std::nullopt;
      }
      add_guards(guards, *apart);
    }
  }
  return guards;
}

// Makes the counter of `for (i = index; i < n; i += all threads)` the index.
bool enter_grid_stride(const Analysis& analysis, Frame& frame, const Loop& loop) {
  const auto thread = std::ranges::find(analysis.flow.indices, loop.first, [](const ThreadIndex& each) {
    return Polynomial::atom(each.marker);
  });
  if (!loop.counted() || thread == analysis.flow.indices.end() || jumps_out(loop.node->children[3]) ||
      !loop.end.uniform()) {
    return false;
  }
  const std::string block = std::string("block.") + thread->axis;
  const Polynomial size =
      thread->uses_thread && thread->uses_block ? thread->block_size : Polynomial::atom(block);
  const auto index = std::ranges::find(frame.indices, thread->marker, &Index::marker);
  Variables carried = assigned_in(*loop.node);
  std::erase_if(carried, [&](int variable) {
    return variable == loop.counter || analysis.variable(variable).storage != Variable::Storage::local ||
           !reads_first(variable, loop.body);
  });
  const auto concerns = [&](const Polynomial& fact) { return fact.mentions(thread->marker); };
  if (loop.step.with(block, size) != thread->count.with(block, size) || index == frame.indices.end() ||
      !carried.empty() || std::ranges::count_if(frame.facts, concerns) != 2 ||
      std::ranges::any_of(setup_statements(frame),
                          [&](const Node* each) { return used_in(*each).contains(loop.counter); })) {
    return false;
  }
  const auto apart = iterations_apart(analysis, loop);
  if (!apart) {
    return false;
  }
  add_guards(frame.guards, *apart);
  *index = {loop.counter, loop.marker};
  std::erase_if(frame.facts, concerns);
  frame.facts.push_back(Polynomial::atom(loop.marker) - thread->first);
  frame.facts.push_back(loop.end - 1 - Polynomial::atom(loop.marker));
  return true;
}

// A call may write through its arguments.
bool acts(const Analysis& analysis, const Node& node) {
  return analysis.stores(node) ||
         !find_all(node, [](const Node& each) { return each.effect != Node::Effect::none; }).empty();
}

bool is_early_return(const Node& node) {
  const Nodes taken = node.kind == Kind::branch ? statements_of(node.children[1]) : Nodes{};
  return taken.size() == 1 && taken[0]->kind == Kind::jump && taken[0]->text == "return" &&
         node.children[2].kind == Kind::nothing;
}

// Moves everything up to the last guard into the setup, and the rest into the work.
void descend(const Analysis& analysis, Frame& frame, const Nodes& statements) {
  const Nodes parts = split_declarations(statements);
  for (auto at = parts.begin(); at != parts.end(); ++at) {
    const Node& node = **at;
    const bool last = at + 1 == parts.end();
    const bool guards = last && node.kind == Kind::branch && node.children[2].kind == Kind::nothing;
    const Loop* loop = analysis.flow.loop_at(node);
    if ((is_early_return(node) || guards) && !acts(analysis, node.children[0]) &&
        assigned_in(node.children[0]).empty()) {
      add_tests(analysis, frame, node.children[0], is_early_return(node));
      if (!is_early_return(node)) {
        return descend(analysis, frame, statements_of(node.children[1]));
      }
    } else if (last && loop != nullptr && enter_grid_stride(analysis, frame, *loop)) {
      return descend(analysis, frame, loop->body);
    } else if (acts(analysis, node) || jumps_out(node) || !find_all(node, Kind::loop).empty()) {
      frame.work.assign(at, parts.end());
      return;
    } else {
      frame.setup.push_back({.statement = &node});
    }
  }
}

// Drops the definitions of the indices, and whatever else the work has no use for.
void prune(Frame& frame) {
  Variables wanted;
  for (const Node* statement : frame.work) {
    wanted.merge(used_in(*statement));
  }
  std::erase_if(frame.work, [&](const Node* each) {
    return each->kind == Kind::variable && each->children.empty() && !wanted.contains(each->variable);
  });
  for (std::size_t at = frame.setup.size(); at-- > 0;) {
    std::ranges::for_each(frame.indices, [&](const Index& index) { wanted.erase(index.variable); });
    const Step& step = frame.setup[at];
    if (step.test.node != nullptr) {
      wanted.merge(used_in(*step.test.node));
    } else if (step.statement != nullptr && slice({&step.statement, 1}, wanted).empty()) {
      frame.setup.erase(frame.setup.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }
}

// Whether the code can be written out flat, and means the same under any launch.
bool stands_alone(const Analysis& analysis, const Frame& frame) {
  Nodes all = frame.work;
  std::set<std::string> names;
  for (const Step& step : frame.setup) {
    if (step.node() != nullptr) {
      all.push_back(step.node());
    }
  }
  Variables known;
  for (const Index& index : frame.indices) {
    known.insert(index.variable);
    names.insert(analysis.variable(index.variable).name);
  }
  const Variables indices = known;
  for (const Node* node : all) {
    known.merge(declared_in(*node));
    const auto is_parameter = [&](int variable) {
      return analysis.variable(variable).storage == Variable::Storage::parameter;
    };
    const auto clashes = [&](int variable) { return !names.insert(analysis.variable(variable).name).second; };
    const bool declares = node->kind == Kind::variable || node->kind == Kind::declaration;
    if (!find_all(*node, Kind::builtin).empty() || intersect(assigned_in(*node), indices) ||
        std::ranges::any_of(assigned_in(*node), is_parameter) ||
        (declares && std::ranges::any_of(declared_in(*node), clashes))) {
      return false;
    }
  }
  return std::ranges::all_of(all, [&](const Node* node) {
    return std::ranges::all_of(used_in(*node), [&](int variable) {
      return known.contains(variable) || analysis.variable(variable).storage != Variable::Storage::local;
    });
  });
}

std::optional<Frame> finished(const Analysis& analysis, Frame frame) {
  prune(frame);
  const auto contiguity = [&](const Index& index) {
    int score = 0;
    for (const Access& access : analysis.flow.accesses) {
      const auto repeats = [&](const Loop& loop) {
        return access.index.mentions(loop.marker) &&
               std::ranges::count(frame.indices, loop.marker, &Index::marker) == 0;
      };
      const int weight = std::ranges::any_of(analysis.flow.loops, repeats) ? 16 : access.writes ? 2 : 1;
      score += is_contiguous(access, index.marker)   ? weight
               : access.index.mentions(index.marker) ? -weight
                                                     : 0;
    }
    return score;
  };
  std::ranges::stable_sort(frame.indices, std::greater(), contiguity);
  return frame.indices.size() <= 3 && !frame.work.empty() && stands_alone(analysis, frame)
             ? std::optional(frame)
             : std::nullopt;
}

// Threads that differ only along an axis which the kernel never reads repeat each other, unless they count.
Guards launch_guards(const Analysis& analysis) {
  Guards guards;
  for (const char axis : {'x', 'y', 'z'}) {
    bool thread = false;
    bool block = false;
    for (const ThreadIndex& index : analysis.flow.indices) {
      thread |= index.axis == axis && index.uses_thread;
      block |= index.axis == axis && index.uses_block;
      const std::string size = std::string("block.") + axis;
      if (index.axis == axis && index.uses_thread && index.uses_block &&
          index.block_size != Polynomial::atom(size)) {
        guards.push_back(size + " == " + index.block_size.text());
      }
    }
    for (const auto& [used, size] : {std::pair(thread, "block."), {block, "grid."}}) {
      if (!used && (analysis.kernel.features.atomics || analysis.flow.effect != Node::Effect::none)) {
        guards.push_back(size + std::string(1, axis) + " == 1");
      }
    }
  }
  return guards;
}

// A tightest limit of one index needs the limits of the others that share a fact with it.
Facts projected(const Frame& frame, const Polynomial& fact, const Index& index) {
  for (const Index& other : frame.indices) {
    if (other.marker == index.marker || !fact.mentions(other.marker)) {
      continue;
    }
    Facts found;
    for (const Polynomial& limit : frame.facts) {
      if (indices_in(frame, limit)->size() == 1 && !(fact + limit).mentions(other.marker)) {
        std::ranges::copy(projected(frame, fact + limit, index), std::back_inserter(found));
      }
    }
    return found;
  }
  return {fact};
}

}  // namespace

std::optional<Frame> frame_of(const Analysis& analysis) {
  const Features& features = analysis.kernel.features;
  if (analysis.flow.cooperates || features.barriers || features.shared_memory || features.warp_operations ||
      features.assembly || analysis.flow.effect == Node::Effect::thread_position ||
      !find_all(analysis.body.root, Kind::unknown).empty()) {
    return std::nullopt;
  }
  Frame frame{.guards = launch_guards(analysis)};
  std::vector<ThreadIndex> threads = analysis.flow.indices;
  std::ranges::stable_sort(threads, {},
                           [](const ThreadIndex& each) { return std::pair(!each.uses_thread, each.axis); });
  for (const ThreadIndex& thread : threads) {
    frame.indices.push_back({thread.variable, thread.marker});
    frame.facts.push_back(Polynomial::atom(thread.marker) - thread.first);
    frame.facts.push_back(thread.first + thread.count - 1 - Polynomial::atom(thread.marker));
  }
  descend(analysis, frame, statements_of(analysis.body.root));
  // An index that is changed before the work starts is not what its marker stands for.
  for (const Node* statement : setup_statements(frame)) {
    const auto defines = [&](const ThreadIndex& each) {
      return analysis.tree.parent(*each.definition) == statement;
    };
    const auto changes = [&](const Index& each) { return assigned_in(*statement).contains(each.variable); };
    if (std::ranges::any_of(frame.indices, changes) && std::ranges::none_of(threads, defines)) {
      return std::nullopt;
    }
  }
  return finished(analysis, frame);
}

std::optional<Frame> lift_loop(const Analysis& analysis, const Frame& frame) {
  const auto is_loop = [](const Node* each) { return each->kind == Kind::loop; };
  const auto at = std::ranges::find_if(frame.work, is_loop);
  if (std::ranges::count_if(frame.work, is_loop) != 1 || has_returns(frame) || !frame.before.empty() ||
      !frame.after.empty()) {
    return std::nullopt;
  }
  const Loop& loop = *analysis.flow.loop_at(**at);
  const auto independence = independence_of(analysis, loop);
  if (!independence || !independence->accumulators.empty() || jumps_out(loop.node->children[3]) ||
      analysis.trips(loop).value_or(guessed_length) < 16) {
    return std::nullopt;
  }
  Frame outer = frame;
  outer.work.assign(frame.work.begin(), at);
  Frame inner = frame;
  for (const Node* statement : outer.work) {
    if (!analysis.stores(*statement)) {
      inner.setup.push_back({.statement = statement});
    } else if (!declared_in(*statement).empty() || !assigned_in(*statement).empty()) {
      return std::nullopt;
    }
  }
  // Every new thread repeats the setup, so it must find the same values whenever it runs.
  for (const Step& step : inner.setup) {
    for (const Access* access : step.node() != nullptr ? analysis.accesses_in(*step.node()) : Accesses{}) {
      inner.needs_separation = true;
      if (analysis.is_written(access->array) || analysis.separation.level == Separation::Level::none) {
        return std::nullopt;
      }
    }
  }
  Frame last = inner;
  last.work.assign(at + 1, frame.work.end());
  for (const auto& [part, place] : {std::pair(&outer, &inner.before), {&last, &inner.after}}) {
    if (std::ranges::any_of(accesses_of(analysis, part->work), &Access::writes)) {
      prune(place->emplace_back(*part));
    }
  }
  inner.indices.push_back({loop.counter, loop.marker});
  for (const Polynomial& fact :
       {Polynomial::atom(loop.marker) - loop.first, loop.end - 1 - Polynomial::atom(loop.marker)}) {
    const auto indices = indices_in(inner, fact);
    if (!indices || fact.mentions("grid.") || fact.mentions("block.")) {
      return std::nullopt;
    }
    inner.facts.push_back(fact);
    inner.setup.insert(inner.setup.end(), indices->size() > 1 ? 1 : 0, {.fact = fact});
  }
  inner.needs_separation |= independence->needs_separation;
  add_guards(inner.guards, independence->guards);
  inner.work.clear();
  descend(analysis, inner, loop.body);
  return finished(analysis, inner);
}

Limits limits(const Frame& frame, const Index& index) {
  Limits found;
  for (const Polynomial& fact : frame.facts) {
    for (const Polynomial& own : fact.mentions(index.marker) ? projected(frame, fact, index) : Facts{}) {
      const Polynomial rest = own.with(index.marker, 0);
      own.coefficient(index.marker) == 1 ? found.begins.push_back(0 - rest) : found.ends.push_back(rest + 1);
    }
  }
  return found;
}

std::int64_t length_of(const Analysis& analysis, const Frame& frame, const Index& index) {
  const Limits range = limits(frame, index);
  const std::string length = extreme_text(range.ends, -1) + " - (" + extreme_text(range.begins, 1) + ")";
  return std::max<std::int64_t>(analysis.sample.value(length).value_or(guessed_length), 1);
}

double points_of(const Analysis& analysis, const Frame& frame) {
  double points = 1;
  for (const Index& index : frame.indices) {
    points *= static_cast<double>(length_of(analysis, frame, index));
  }
  return points;
}

Nodes setup_statements(const Frame& frame) {
  Nodes statements;
  for (const Step& step : frame.setup) {
    statements.insert(statements.end(), step.statement != nullptr ? 1 : 0, step.statement);
  }
  return statements;
}

bool has_tests(const Frame& frame) { return setup_statements(frame).size() < frame.setup.size(); }

bool has_loops(const Frame& frame) {
  return std::ranges::any_of(frame.work,
                             [](const Node* each) { return !find_all(*each, Kind::loop).empty(); });
}

bool has_returns(const Frame& frame) {
  return std::ranges::any_of(frame.work, [](const Node* each) { return jumps_out(*each); });
}

Accesses accesses_of(const Analysis& analysis, const Nodes& statements) {
  Accesses accesses;
  for (const Node* statement : statements) {
    std::ranges::copy(analysis.accesses_in(*statement), std::back_inserter(accesses));
  }
  return accesses;
}

bool is_contiguous(const Access& access, const std::string& marker) {
  const auto factor = access.index.coefficient(marker);
  return factor == 1 || factor == -1;
}

}  // namespace kernhone::rewrites
