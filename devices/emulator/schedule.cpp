#include "devices/emulator/schedule.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

// Cycles until an arithmetic result can be used.
constexpr float issue_latency = 4;
// The loads that one thread has in flight: at most, and as nvcc arranges by unrolling a plain loop further.
constexpr unsigned max_loads_in_flight = 32;
constexpr unsigned usual_loads_in_flight = 12;

Work single(float instructions, float specials = 0) {
  return {.instructions = instructions,
          .specials = specials,
          .chain = instructions * issue_latency + specials * 16};
}

Work twice(float doubles) { return {.instructions = doubles, .doubles = doubles, .chain = doubles * 8}; }

Work call_work(const ir::Instruction& call, bool is_double, bool fast_math) {
  const std::string& name = call.callee;
  if (name == meet_function) {
    return {.instructions = 1,
            .specials = 0.5,
            .chain = meets(call, Operation::fence, Operation::fence) ? 400.F : 26};
  }
  const bool library = name.starts_with("@__kernhone_maths_");
  if (library || name.starts_with("@llvm.sqrt")) {
    const float length = contains(name, "pow") ? 60.F : contains(name, "exp") || !library ? 8.F : 22.F;
    return is_double ? twice(length * 2) : fast_math ? single(2, 1) : single(length, 1);
  }
  if (name.starts_with("@__kernhone_quick_") || name.starts_with("@llvm.fpto")) {
    return single(1, 1);
  }
  if (name.starts_with("@llvm.lifetime") || name.starts_with("@llvm.assume") ||
      name.starts_with("@llvm.mem") || name.starts_with("@llvm.fabs")) {
    return {};
  }
  return !name.starts_with("@llvm.") ? single(10) : is_double ? twice(1) : single(1);
}

// The code is read before strength reduction, which does away with about half of the address arithmetic.
Work work_of(const ir::Instruction& instruction, const Flow& flow, bool fast_math) {
  const std::string& opcode = instruction.opcode;
  const std::vector<ir::Operand>& operands = instruction.operands;
  const std::string type = operands.empty() ? "" : operands[0].type;
  const bool is_double = type == "double";
  if (opcode == "call") {
    return call_work(instruction, is_double, fast_math);
  }
  if (opcode == "fdiv") {
    return is_double ? twice(14) : fast_math || instruction.has("arcp") ? single(2, 1) : single(9, 1);
  }
  if (opcode.ends_with("div") || opcode.ends_with("rem")) {
    return operands[1].is_number() ? single(4) : single(type == "i64" ? 40 : 20, 3);
  }
  if (opcode == "fadd" || opcode == "fsub" || opcode == "fmul" || opcode == "fcmp") {
    const bool fused =
        opcode != "fmul" && opcode != "fcmp" && instruction.has("contract") &&
        std::ranges::any_of(operands, [&](const ir::Operand& operand) {
          return flow.definition(operand) != nullptr && flow.definition(operand)->opcode == "fmul";
        });
    const Work work = is_double ? twice(1) : single(1);
    return fused ? Work{.chain = work.chain} : work;
  }
  if (opcode.ends_with("tofp") || opcode.starts_with("fp")) {
    return single(1, 1);
  }
  if (opcode == "getelementptr" || opcode == "add" || opcode == "or") {
    return single(operands.back().is_number() ? 0.25 : 0.5);
  }
  if (opcode == "br") {
    return instruction.labels.size() > 1 ? Work{.instructions = 1, .chain = 10} : Work{};
  }
  static const std::set<std::string> free = {
      "phi",          "bitcast",     "trunc",          "sext",         "zext", "freeze",
      "ptrtoint",     "inttoptr",    "alloca",         "fneg",         "load", "store",
      "extractvalue", "insertvalue", "extractelement", "insertelement"};
  return free.contains(opcode) ? Work{} : single(1);
}

void add_arithmetic(const ir::Instruction& instruction, Arithmetic& arithmetic) {
  const std::string type = instruction.operands.empty() ? "" : instruction.operands[0].type;
  if (type != "float" && type != "double") {
    return;
  }
  const std::string& opcode = instruction.opcode;
  const std::string& callee = instruction.callee;
  const bool fused = callee.starts_with("@llvm.fma.") || callee.starts_with("@llvm.fmuladd.");
  const bool is_function = callee.starts_with("@__kernhone_maths_") ||
                           callee.starts_with("@__kernhone_quick_") || callee.starts_with("@llvm.sqrt");
  const std::size_t precision = type == "double" ? 1 : 0;
  arithmetic.additions[precision] += fused || opcode == "fadd" || opcode == "fsub" ? 1 : 0;
  arithmetic.multiplications[precision] +=
      fused || is_function || opcode == "fmul" || opcode == "fdiv" ? 1 : 0;
}

std::vector<Access> accesses_of(const ir::Instruction& instruction) {
  const std::vector<ir::Operand>& operands = instruction.operands;
  const auto access = [&](Point::Kind kind, const ir::Operand& pointer, const std::string& size) {
    const bool copies = instruction.opcode == "call";
    const unsigned alignment = std::min(ir::alignment_in(copies ? pointer.text : instruction.text), 16U);
    return Access{&instruction,
                  &pointer,
                  size,
                  {.kind = kind,
                   .strong = kind == Point::Kind::atomic || instruction.has("atomic"),
                   .is_volatile = instruction.has("volatile"),
                   .merged = instruction.merged,
                   .retries = instruction.has("fadd"),
                   .alignment = static_cast<std::uint8_t>(alignment),
                   .block_scope = kind == Point::Kind::atomic && contains(instruction.text, " acq_rel")}};
  };
  if (instruction.opcode == "load" || instruction.opcode == "store") {
    return {access(instruction.opcode == "load" ? Point::Kind::load : Point::Kind::store, operands[1],
                   "i64 " + ir::size_of(operands[0].type))};
  }
  if (instruction.opcode == "atomicrmw" || instruction.opcode == "cmpxchg") {
    return {access(Point::Kind::atomic, operands[0], "i64 " + ir::size_of(operands[1].type))};
  }
  std::vector<Access> accesses;
  if (instruction.callee.starts_with("@llvm.mem")) {
    const std::string size = operands[2].type + " " + operands[2].value;
    if (!instruction.callee.starts_with("@llvm.memset")) {
      accesses.push_back(access(Point::Kind::load, operands[1], size));
    }
    accesses.push_back(access(Point::Kind::store, operands[0], size));
  }
  return accesses;
}

// What a compiler can tell about where a pointer leads.
struct Origin {
  // The parameter, variable or loaded pointer that it is an offset from.
  std::string root;
  // Nothing reaches this memory except through `root`.
  bool exclusive = false;
  bool parameter = false;
};

class Scheduler {
 public:
  Scheduler(const ir::Unit& unit, const Flow& flow, const CodeTraits& traits)
      : unit_(unit), flow_(flow), traits_(traits) {}

  std::map<int, Schedule> run() {
    for (const ir::Block* block : flow_.order()) {
      current_ = {};
      Schedule& schedule = schedules_[block->label];
      schedule.block.kind = Point::Kind::block;
      for (const ir::Instruction& instruction : block->instructions) {
        add(instruction, schedule);
      }
      finish(block->label, schedule);
    }
    return std::move(schedules_);
  }

 private:
  // When a value is there: after so many rounds of loads, and so many cycles of arithmetic.
  struct Ready {
    unsigned stage = 0;
    float cycle = 0;
  };

  struct BlockState {
    std::unordered_map<int, Ready> ready;
    std::vector<Access> stores;
    std::map<unsigned, unsigned> loads;
    // No access starts before this stage, because of a barrier.
    unsigned floor = 0;
    bool synchronises = false;
  };

  void add(const ir::Instruction& instruction, Schedule& schedule) {
    const bool is_phi = instruction.opcode == "phi";
    Ready ready;
    for (const ir::Operand& operand : instruction.operands) {
      if (from_memory_.contains(operand.id)) {
        from_memory_.insert(instruction.id < 0 ? -2 : instruction.id);
        schedule.block.waits = schedule.block.waits || (!is_phi && in_flight_.contains(operand.id));
      }
      if (is_phi && in_flight_.contains(operand.id)) {
        in_flight_.insert(instruction.id);
      }
      if (const auto found = current_.ready.find(operand.id); found != current_.ready.end() && !is_phi) {
        ready = {std::max(ready.stage, found->second.stage), std::max(ready.cycle, found->second.cycle)};
      }
    }
    for (Access& access : accesses_of(instruction)) {
      ready.stage = place(access, ready.stage);
      schedule.accesses.push_back(std::move(access));
    }
    if (instruction.callee == meet_function) {
      current_.synchronises = true;
      for (const Access& store : current_.stores) {
        current_.floor = std::max<unsigned>(current_.floor, store.point.stage);
      }
    }
    add_arithmetic(instruction, schedule.block.arithmetic);
    const Work work = work_of(instruction, flow_, traits_.fast_math);
    Work& total = schedule.block.work;
    ready.cycle += work.chain;
    total = {total.instructions + work.instructions, total.doubles + work.doubles,
             total.specials + work.specials, std::max(total.chain, ready.cycle)};
    if (instruction.id >= 0) {
      current_.ready[instruction.id] = ready;
    }
    if (is_phi) {
      const std::string& type = instruction.operands[0].type;
      schedule.registers += type == "double" || type == "ptr" || type == "i64" ? 2 : 1;
    }
  }

  // Returns the stage at which its result is there.
  unsigned place(Access& access, unsigned earliest) {
    Point& point = access.point;
    const Origin origin = origin_of(*access.pointer);
    point.parameter = origin.parameter;
    point.gathers = from_memory_.contains(access.pointer->id);
    point.stem = stems_.emplace(stem_of(*access.pointer), stems_.size()).first->second;
    point.strong = point.strong || (point.is_volatile && traits_.fences);
    unsigned stage = std::max(earliest, current_.floor);
    if (point.kind == Point::Kind::load && !point.parameter) {
      for (const Access& store : current_.stores) {
        stage = store.point.stage > stage && may_alias(access, store) ? store.point.stage : stage;
      }
      while (current_.loads[stage] >= max_loads_in_flight) {
        ++stage;
      }
      ++current_.loads[stage];
    }
    point.stage = std::min(stage, 255U);
    if (point.kind != Point::Kind::load) {
      current_.stores.push_back(access);
    }
    if (point.kind == Point::Kind::atomic) {
      excuse_peeks(*access.pointer);
      point.waits = flow_.is_used(*access.instruction);
    }
    if (point.kind == Point::Kind::store || point.parameter) {
      return stage;
    }
    if (access.instruction->id >= 0) {
      from_memory_.insert(access.instruction->id);
      in_flight_.insert(access.instruction->id);
    }
    return stage + 1;
  }

  // A plain read before an atomic on the same pointer is a first guess, or a test of whether to bother.
  void excuse_peeks(const ir::Operand& pointer) {
    for (auto& [label, schedule] : schedules_) {
      for (Access& earlier : schedule.accesses) {
        if (earlier.point.kind == Point::Kind::load && earlier.pointer->value == pointer.value) {
          earlier.point.strong = true;
        }
      }
    }
  }

  void finish(int label, Schedule& schedule) {
    const unsigned loads = current_.loads[0];
    schedule.registers += std::min(loads, 24U);
    const auto loop = flow_.loops().find(label);
    const bool plain = loop != flow_.loops().end() && loop->second.blocks.size() == 1 &&
                       !loop->second.tests.empty() && !loop->second.may_break && !current_.synchronises;
    const auto is_blocked = [&](const Access& load) {
      return load.point.kind == Point::Kind::load &&
             std::ranges::any_of(current_.stores, [&](const Access& store) {
               return load.point.stem == store.point.stem || may_alias(load, store);
             });
    };
    if (plain && loads > 0 && std::ranges::none_of(schedule.accesses, is_blocked)) {
      schedule.block.overlap = std::clamp((usual_loads_in_flight + loads / 2) / loads, 1U, 4U);
    }
  }

  bool may_alias(const Access& load, const Access& store) const {
    if (load.instruction->invariant) {
      return false;
    }
    if (load.point.stem == store.point.stem) {
      return load.pointer->value == store.pointer->value;
    }
    const Origin read = origin_of(*load.pointer);
    const Origin written = origin_of(*store.pointer);
    return read.root == written.root || !(read.exclusive || written.exclusive);
  }

  Origin origin_of(const ir::Operand& pointer) const {
    const ir::Operand* at = &pointer;
    const ir::Instruction* made = flow_.definition(*at);
    // The limit ends the search round a cycle of phis.
    for (int steps = 0; made != nullptr && steps < 64; made = flow_.definition(*at), ++steps) {
      if (made->opcode == "phi") {
        at = &*std::ranges::min_element(made->operands, {}, &ir::Operand::id);
      } else if (made->opcode == "getelementptr" || made->opcode == "select" || made->opcode == "bitcast") {
        at = &made->operands[made->opcode == "bitcast" ? 0 : 1];
      } else {
        return {.root = at->value, .exclusive = made->opcode == "alloca"};
      }
    }
    if (const std::vector<std::string> symbols = ir::symbols_in(at->value); !symbols.empty()) {
      const auto global = unit_.globals.find(symbols[0]);
      return {symbols[0], global != unit_.globals.end() && global->second.space != Space::global};
    }
    const std::vector<ir::Operand>& parameters = flow_.function().parameters;
    const std::string text = made == nullptr && at->id >= 0 ? parameters.at(at->id).text : "";
    return {at->value, contains(text, "noalias") || contains(text, "byval"), contains(text, "byval")};
  }

  // The value with every constant offset left out.
  std::string stem_of(const ir::Operand& value) const {
    const ir::Instruction* made = flow_.definition(value);
    if (made == nullptr) {
      const std::vector<std::string> symbols = ir::symbols_in(value.value);
      return value.is_number() ? "" : symbols.empty() ? value.value : symbols[0];
    }
    if (made->opcode == "sext" || made->opcode == "zext" || made->opcode == "bitcast") {
      return stem_of(made->operands[0]);
    }
    const bool offsets = made->opcode == "getelementptr" || made->opcode == "add" ||
                         (made->opcode == "or" && made->operands[1].is_number());
    if (!offsets) {
      return value.value;
    }
    std::string& stem = known_stems_[value.id];
    if (stem.empty()) {
      for (const ir::Operand& part : made->operands) {
        stem += stem_of(part);
      }
      stem = stem.size() > 200 ? value.value : stem;
    }
    return stem;
  }

  const ir::Unit& unit_;
  const Flow& flow_;
  const CodeTraits& traits_;
  std::map<int, Schedule> schedules_;
  BlockState current_;
  // Values that depend on a load, and those that are a load's own result.
  std::set<int> from_memory_;
  std::set<int> in_flight_;
  std::map<std::string, std::uint32_t> stems_;
  mutable std::map<int, std::string> known_stems_;
};

}  // namespace

std::map<int, Schedule> schedule(const ir::Unit& unit, const Flow& flow, const CodeTraits& traits) {
  return Scheduler(unit, flow, traits).run();
}

bool meets(const ir::Instruction& instruction, Operation first, Operation last) {
  if (instruction.callee != meet_function || !instruction.operands[0].is_number()) {
    return false;
  }
  const auto operation = static_cast<Operation>(std::stoi(instruction.operands[0].value));
  return operation >= first && operation <= last;
}

}  // namespace kernhone::emulator
