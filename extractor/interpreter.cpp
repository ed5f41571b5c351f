#include "extractor/interpreter.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "extractor/host_value.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Integer = std::int64_t;
using Kind = HostNode::Kind;

// In nodes run and scalars copied. Past it, only calls that lead to a launch are followed; past twice it,
// none.
constexpr std::size_t work_limit = 1'000'000;
constexpr std::size_t call_depth_limit = 24;
constexpr std::size_t facts_limit = 27;

HostValue integer_value(Integer value) { return {{"", value}}; }

std::optional<std::array<std::uint32_t, 3>> extent_of(const HostValue& value) {
  std::array<std::uint32_t, 3> extent{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto* size = scalar_in<Integer>(value, std::string(".") + "xyz"[axis] + ";");
    if (size == nullptr) {
      return std::nullopt;
    }
    extent.at(axis) = static_cast<std::uint32_t>(*size);
  }
  return extent;
}

void add_arguments(LaunchFacts& facts, const std::string& name, const HostValue& value) {
  for (const auto& [steps, scalar] : value) {
    LaunchFacts::Argument argument;
    if (const auto* pointer = std::get_if<DevicePointer>(&scalar)) {
      argument = {.bytes = pointer->bytes, .buffer = "buffer " + std::to_string(pointer->allocation)};
    } else if (const auto* integer = std::get_if<Integer>(&scalar)) {
      argument.integer = *integer;
    } else if (const auto* real = std::get_if<double>(&scalar)) {
      argument.real = *real;
    } else {
      continue;
    }
    facts.arguments[name + replace_all(replace_all(steps, ".;", ""), ";", "")] = argument;
  }
}

// Whether `more` says all that `facts` does. Buffers that only trade places make the same launch.
bool says_as_much(const LaunchFacts& more, const LaunchFacts& facts) {
  const auto within = [](const auto& one, const auto& other) { return !one || one == other; };
  return within(facts.grid, more.grid) && within(facts.block, more.block) &&
         within(facts.shared, more.shared) && std::ranges::all_of(facts.arguments, [&](const auto& entry) {
           const auto found = more.arguments.find(entry.first);
           const LaunchFacts::Argument& a = entry.second;
           return found != more.arguments.end() && within(a.integer, found->second.integer) &&
                  within(a.real, found->second.real) && within(a.bytes, found->second.bytes);
         });
}

class Interpreter {
 public:
  Interpreter(const HostFunctions& functions, LaunchGraph& graph) : functions_(functions), graph_(graph) {}

  FactsBySite run(const std::vector<const LoweredCode*>& units, const std::string& root, bool with_defaults) {
    for (const LoweredCode* unit : units) {
      evaluate(unit->start);
    }
    HostNode call{Kind::call, root};
    if (with_defaults) {
      memory_.insert({{"getenv;", Integer{0}}, {"getopt;", Integer{-1}}, {"getopt_long;", Integer{-1}}});
      call.children.push_back({.kind = Kind::integer, .integer = 1});
    }
    evaluate(call);
    return std::move(facts_);
  }

 private:
  enum class Flow { onward, broke, continued, returned, exited };

  // Some of a loop's rounds: what its step has written by then, and for how many rounds it stands.
  struct Round {
    HostValue counters;
    double weight = 1;
  };

  HostValue evaluate(const HostNode& node) {
    if (flow_ != Flow::onward || ++work_ > 2 * work_limit) {
      return {};
    }
    switch (node.kind) {
      case Kind::integer:
        return integer_value(node.integer);
      case Kind::real:
        return {{"", node.real}};
      case Kind::variable:
      case Kind::kernel:
        return {{"", HostAddress{node.text}}};
      case Kind::record: {
        HostValue record;
        for (const HostNode& part : node.children) {
          for (const auto& [steps, scalar] : evaluate(part.children[0])) {
            record.emplace(part.text + steps, scalar);
          }
        }
        return record;
      }
      case Kind::branch:
        return branch(node);
      case Kind::loop:
        loop(node);
        return {};
      case Kind::once:
        run_body(node.children[0]);
        return {};
      default:
        break;
    }
    std::vector<HostValue> operands;
    operands.reserve(node.children.size());
    for (const HostNode& child : node.children) {
      operands.push_back(evaluate(child));
    }
    return flow_ == Flow::onward ? apply(node, operands) : HostValue();
  }

  HostValue apply(const HostNode& node, const std::vector<HostValue>& operands) {
    switch (node.kind) {
      case Kind::part: {
        const auto* base = scalar_in<HostAddress>(operands[0]);
        return base != nullptr ? HostValue{{"", HostAddress{base->path + node.text}}} : HostValue();
      }
      case Kind::load:
        return load(operands[0]);
      case Kind::store:
        return store(operands[0], operands[1]);
      case Kind::fresh:
        return store({{"", HostAddress{"new " + std::to_string(++made_) + ";"}}},
                     operands.empty() ? HostValue() : operands[0]);
      case Kind::operation:
        return compute(node.text, operands, node.type);
      case Kind::update: {
        const HostValue before = load(operands[0]);
        store(operands[0], compute(node.text == "x++" ? "+" : node.text, {before, operands[1]}, node.type));
        return node.text == "x++" ? before : operands[0];
      }
      case Kind::call:
        return call(node, operands);
      case Kind::forget:
        forget(operands[0]);
        return {};
      case Kind::swap: {
        const HostValue first = load(operands[0]);
        store(operands[0], load(operands[1]));
        store(operands[1], first);
        return {};
      }
      case Kind::allocate: {
        const auto* bytes = scalar_in<Integer>(operands[1]);
        store(operands[0], {{"", DevicePointer{++allocations_, bytes != nullptr && *bytes >= 0
                                                                   ? std::optional<std::uint64_t>(*bytes)
                                                                   : std::nullopt}}});
        return integer_value(0);
      }
      case Kind::launch:
        launch(node.text, operands);
        return {};
      case Kind::indirect_launch:
        launch_indirectly(node, operands);
        return {};
      case Kind::leave:
        leave(node.text, operands);
        return {};
      default:
        return {};
    }
  }

  HostValue load(const HostValue& address) const {
    const auto* place = scalar_in<HostAddress>(address);
    return place != nullptr ? part_of(memory_, place->path) : HostValue();
  }

  HostValue store(const HostValue& address, const HostValue& value) {
    if (const auto* place = scalar_in<HostAddress>(address)) {
      replace_part(memory_, place->path, value);
      written_.push_back(place->path);
    }
    return address;
  }

  // A pointer to an element gives away the whole array.
  void forget(const HostValue& address) {
    if (const auto* place = scalar_in<HostAddress>(address)) {
      forget_numbers(
          place->path.substr(0, place->path.ends_with(']') ? place->path.rfind('[') : std::string::npos));
    }
  }

  // Pointers stay, as whichever buffers they are by now serve as well as any.
  void forget_numbers(const std::string& path) {
    const std::string known = path.substr(0, path.find("[*]"));
    HostValue kept = part_of(memory_, known);
    std::erase_if(kept, [](const auto& entry) { return entry.second.index() < 2; });
    store({{"", HostAddress{known}}}, kept);
  }

  void forget_written_since(std::size_t mark) {
    for (const std::string& path :
         std::set(written_.begin() + static_cast<std::ptrdiff_t>(mark), written_.end())) {
      forget_numbers(path);
    }
  }

  void leave(const std::string& how, const std::vector<HostValue>& operands) {
    if (how == "return") {
      result_ = result_ ? common_to(*result_, operands[0]) : operands[0];
    }
    flow_ = how == "return"     ? Flow::returned
            : how == "break"    ? Flow::broke
            : how == "continue" ? Flow::continued
                                : Flow::exited;
  }

  HostValue call(const HostNode& node, const std::vector<HostValue>& arguments) {
    const auto found = functions_.find(node.text);
    if (found == functions_.end() || active_.contains(node.text) || active_.size() == call_depth_limit ||
        (work_ > work_limit && graph_.of(found->second->body).empty())) {
      std::ranges::for_each(arguments, [&](const HostValue& argument) { forget(argument); });
      return {};
    }
    const HostFunction& function = *found->second;
    for (std::size_t i = 0; i < arguments.size() && i < function.parameters.size(); ++i) {
      replace_part(memory_, function.parameters[i], arguments[i]);
    }
    active_.insert(node.text);
    std::optional<HostValue> result = std::exchange(result_, std::nullopt);
    evaluate(function.body);
    std::swap(result, result_);
    active_.erase(node.text);
    flow_ = flow_ == Flow::exited ? flow_ : Flow::onward;
    replace_part(memory_, function.frame, {});
    return node.integer == 1 ? load(arguments[0]) : result.value_or(HostValue());
  }

  HostValue branch(const HostNode& node) {
    const HostValue condition = evaluate(node.children[0]);
    if (const auto* known = scalar_in<Integer>(condition); known != nullptr || flow_ != Flow::onward) {
      return evaluate(node.children[known != nullptr && *known != 0 ? 1 : 2]);
    }
    work_ += memory_.size();
    HostValue other = memory_;
    HostValue first = evaluate(node.children[1]);
    const Flow first_flow = std::exchange(flow_, Flow::onward);
    std::swap(other, memory_);
    HostValue second = evaluate(node.children[2]);
    if (first_flow == flow_) {
      memory_ = common_to(other, memory_);
      return common_to(first, second);
    }
    // A path that leaves early is nearly always the one for an error.
    if (first_flow < flow_) {
      memory_ = std::move(other);
      flow_ = first_flow;
      return first;
    }
    return second;
  }

  // False if the loop ends here.
  bool run_body(const HostNode& body) {
    evaluate(body);
    const bool goes_on = flow_ == Flow::onward || flow_ == Flow::continued;
    flow_ = goes_on || flow_ == Flow::broke ? Flow::onward : flow_;
    return goes_on;
  }

  void set(const HostValue& scalars) {
    for (const auto& [path, scalar] : scalars) {
      memory_[path] = scalar;
    }
  }

  std::optional<bool> holds(const HostNode& condition) {
    const HostValue value = evaluate(condition);
    return scalar_in<Integer>(value) != nullptr ? std::optional(*scalar_in<Integer>(value) != 0)
                                                : std::nullopt;
  }

  // By running its condition and step alone: every round of a short loop, or the first, middle and last.
  std::vector<Round> rounds_of(const HostNode& loop) {
    constexpr std::size_t stepped_limit = 64;
    const std::size_t mark = written_.size();
    const HostValue before = memory_;
    evaluate(loop.children[1]);
    const std::set counters(written_.begin() + static_cast<std::ptrdiff_t>(mark), written_.end());
    memory_ = before;
    std::vector<Round> rounds;
    std::optional<bool> goes_on;
    while ((goes_on = holds(loop.children[0])).value_or(false) && rounds.size() < stepped_limit) {
      Round& round = rounds.emplace_back();
      for (const std::string& counter : counters) {
        if (const auto* value = scalar_in<Integer>(memory_, counter)) {
          round.counters[counter] = *value;
        }
      }
      evaluate(loop.children[1]);
    }
    if (!goes_on || rounds.empty() || rounds.back().counters.empty()) {
      rounds.clear();
    } else if (*goes_on) {
      rounds = far_rounds(loop.children[0], rounds[0].counters, rounds[1].counters);
    } else if (const double share = static_cast<double>(rounds.size()) / 3; rounds.size() > 8) {
      rounds = {{rounds.front().counters, share},
                {rounds[rounds.size() / 2].counters, share},
                {rounds.back().counters, share}};
    }
    memory_ = before;
    return rounds;
  }

  // Counters that run for so long move in even steps, so the last round can be searched for.
  std::vector<Round> far_rounds(const HostNode& condition, const HostValue& first, const HostValue& second) {
    const auto counters_at = [&](Integer round) {
      HostValue counters;
      for (const auto& [path, start] : first) {
        const Integer step = scalar_in<Integer>(second, path) != nullptr
                                 ? *scalar_in<Integer>(second, path) - std::get<Integer>(start)
                                 : 0;
        counters[path] = std::get<Integer>(start) + round * static_cast<std::int32_t>(step);
      }
      return counters;
    };
    constexpr Integer most = Integer{1} << 30;
    Integer last = 0;
    for (Integer stride = most; stride > 0; stride /= 2) {
      set(counters_at(last + stride));
      last += holds(condition).value_or(false) ? stride : 0;
    }
    const double share = static_cast<double>(last + 1) / 3;
    return last >= most ? std::vector<Round>()
                        : std::vector<Round>{{counters_at(0), share},
                                             {counters_at((last + 1) / 2), share},
                                             {counters_at(last), share}};
  }

  void loop(const HostNode& node) {
    const std::optional<bool> starts = holds(node.children[0]);
    if (starts == false || flow_ != Flow::onward) {
      return;
    }
    const bool matters = !graph_.of(node).empty();
    const std::vector<Round> rounds = matters ? rounds_of(node) : std::vector<Round>();
    const std::size_t mark = written_.size();
    const double outer = repeats_;
    for (const Round& round : rounds) {
      if (round.weight > 1) {
        forget_written_since(mark);
      }
      set(round.counters);
      repeats_ = outer * round.weight;
      if (!run_body(node.children[2])) {
        break;
      }
    }
    repeats_ = outer;
    if (rounds.empty() && matters) {
      run_body(node.children[2]);
    }
    const Flow flow = std::exchange(flow_, Flow::onward);
    evaluate(node.children[1]);
    if (rounds.empty() || rounds.front().weight > 1) {
      forget_written_since(mark);
    }
    // With its counters unknown, the body shows all that any round may write.
    if (!matters) {
      run_body(node.children[2]);
      forget_written_since(mark);
    }
    flow_ = starts && matters ? flow : Flow::onward;
  }

  void launch(const std::string& site, const std::vector<HostValue>& parts) {
    LaunchFacts facts{.grid = extent_of(parts[0]), .block = extent_of(parts[1]), .repeats = repeats_};
    if (const auto* shared = scalar_in<Integer>(parts[2])) {
      facts.shared = static_cast<std::uint32_t>(*shared);
    }
    for (std::size_t i = 3; i < parts.size(); ++i) {
      add_arguments(facts, std::to_string(i - 3), parts[i]);
    }
    const std::string mark(1, device_variable_mark);
    add_arguments(facts, mark, part_of(memory_, mark));
    std::vector<LaunchFacts>& known = facts_[site];
    const auto same =
        std::ranges::find_if(known, [&](const LaunchFacts& other) { return says_as_much(other, facts); });
    if (same != known.end() || known.size() == facts_limit) {
      (same != known.end() ? *same : known.back()).repeats += repeats_;
    } else {
      known.push_back(std::move(facts));
    }
  }

  void launch_indirectly(const HostNode& node, const std::vector<HostValue>& operands) {
    const auto* kernel = scalar_in<HostAddress>(operands.back());
    if (kernel == nullptr) {
      return;
    }
    std::vector<HostValue> parts(operands.begin(),
                                 node.integer == 1 ? operands.begin() + 3 : operands.end() - 1);
    for (Integer i = 0; node.integer == 1; ++i) {
      const HostValue address = load(compute("+", {operands[3], integer_value(i)}, {}));
      if (scalar_in<HostAddress>(address) == nullptr) {
        break;
      }
      parts.push_back(load(address));
    }
    launch(kernel->path, parts);
  }

  const HostFunctions& functions_;
  LaunchGraph& graph_;
  FactsBySite facts_;
  HostValue memory_;
  std::vector<std::string> written_;
  std::set<std::string> active_;
  std::optional<HostValue> result_;
  Flow flow_ = Flow::onward;
  double repeats_ = 1;
  std::size_t work_ = 0;
  int made_ = 0;
  int allocations_ = 0;
};

}  // namespace

FactsBySite interpret_host_code(const HostFunctions& functions, LaunchGraph& graph,
                                const std::vector<const LoweredCode*>& units, const std::string& root,
                                bool with_defaults) {
  return Interpreter(functions, graph).run(units, root, with_defaults);
}

}  // namespace kernhone
