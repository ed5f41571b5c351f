#include "devices/emulator/instrument.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <optional>

#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

constexpr unsigned base_registers = 16;

std::string port_member(std::size_t offset) {
  return fmt::format("getelementptr (i8, ptr {}, i64 {})", port_symbol, offset);
}

// Where the Port holds what a call such as "@llvm.nvvm.read.ptx.sreg.tid.x" reads.
std::optional<std::size_t> register_offset(const std::string& name) {
  static constexpr std::pair<std::string_view, std::size_t> registers[] = {
      {"@llvm.nvvm.read.ptx.sreg.tid.", offsetof(Port, thread)},
      {"@llvm.nvvm.read.ptx.sreg.ctaid.", offsetof(Port, block)},
      {"@llvm.nvvm.read.ptx.sreg.ntid.", offsetof(Port, block_size)},
      {"@llvm.nvvm.read.ptx.sreg.nctaid.", offsetof(Port, grid_size)},
  };
  for (const auto& [prefix, offset] : registers) {
    if (name.starts_with(prefix) && name.back() >= 'x') {
      return offset + sizeof(std::uint32_t) * (name.back() - 'x');
    }
  }
  return std::nullopt;
}

bool is_hint(const std::string& name) {
  return name.starts_with("@llvm.lifetime.") || name.starts_with("@llvm.experimental.noalias.") ||
         name.starts_with("@llvm.invariant.") || name == "@llvm.assume" || name == "@llvm.donothing";
}

// Enough iterations to see how often a walk along a row comes to a new sector, and few of a long body.
std::uint8_t window_of(const Loop& loop, const std::map<int, Schedule>& schedules) {
  std::size_t points = 0;
  for (const int label : loop.blocks) {
    points += 1 + schedules.at(label).accesses.size();
  }
  return !loop.innermost || points > 64 ? 2 : points > 32 ? 4 : points > 8 ? 8 : 16;
}

}  // namespace

bool is_built_in(const std::string& name) {
  return is_hint(name) || register_offset(name) || name == meet_function || name == "@__kernhone_fail" ||
         name == "@vprintf" || name == "@llvm.trap";
}

std::string host_name(const std::string& name) {
  return replace_all(replace_all(name, "@__kernhone_maths_", "@"), "@__kernhone_quick_", "@");
}

std::uint32_t Instrumenter::intern(const std::string& text) {
  const auto [found, is_new] = offsets_.emplace(text, text_.size());
  if (is_new) {
    text_ += text + '\0';
  }
  return found->second;
}

unsigned Instrumenter::add(const ir::Function& function) {
  const Flow flow(function);
  const std::map<int, Schedule> schedules = schedule(unit_, flow, traits_);
  std::vector<std::string> parameters;
  parameters.reserve(function.parameters.size());
  for (const ir::Operand& parameter : function.parameters) {
    parameters.push_back(parameter.text);
  }
  // With probes, a frame too large for the stack meets the guard page and not another thread's stack.
  code_ += fmt::format("define internal {}{}({}) nounwind \"probe-stack\"=\"inline-asm\" {{\n",
                       function.result, function.name, join(parameters, ", "));
  unsigned registers = 0;
  for (const ir::Block* block : flow.order()) {
    code_ += fmt::format("v{}:\n", block->label);
    for (const auto& [header, loop] : flow.loops()) {
      if (block == flow.order()[0] && !loop.tests.empty()) {
        code_ += fmt::format("  %loop{} = alloca [{} x i8], align 8\n", header,
                             sizeof(LoopState) + loop.tests.size() * sizeof(LoopTest));
      }
    }
    add_block(*block, flow, schedules);
    registers = std::max(registers, schedules.at(block->label).registers);
  }
  code_ += "}\n";
  return base_registers + registers;
}

void Instrumenter::add_block(const ir::Block& block, const Flow& flow,
                             const std::map<int, Schedule>& schedules) {
  const Schedule& schedule = schedules.at(block.label);
  const auto own = flow.loops().find(block.label);
  const Loop* loop = own != flow.loops().end() && !own->second.tests.empty() ? &own->second : nullptr;
  auto instruction = block.instructions.begin();
  for (; instruction->opcode == "phi"; ++instruction) {
    if (loop == nullptr || std::ranges::count(loop->counters, &*instruction) == 0) {
      write(instruction->id, instruction->text);
    }
  }
  if (loop != nullptr) {
    Point point = schedule.block;
    point.window = window_of(*loop, schedules);
    add_header(block, *loop, point);
  } else {
    write(-1, hook(offsetof(Port, enter), "void", schedule.block, instruction->place, ""));
  }
  auto access = schedule.accesses.begin();
  for (; instruction != block.instructions.end(); ++instruction) {
    for (; access != schedule.accesses.end() && access->instruction == &*instruction; ++access) {
      const std::string size = access->size.starts_with("i64")
                                   ? access->size
                                   : "i64 " + compute("zext " + access->size + " to i64");
      write(-1, hook(offsetof(Port, access), "void", access->point, instruction->place,
                     fmt::format(", ptr {}, {}", access->pointer->value, size)));
    }
    add_instruction(*instruction);
    for (const auto& [header, around] : flow.loops()) {
      if (const auto test = std::ranges::find(around.tests, &*instruction); test != around.tests.end()) {
        add_test(**test, header, test - around.tests.begin());
      }
    }
  }
}

// Each counter becomes its phi plus its last step times the iterations that the emulator leaves out.
void Instrumenter::add_header(const ir::Block& block, const Loop& loop, Point point) {
  const auto phi = [&](const std::string& type, const std::string& from_outside, const std::string& again) {
    std::vector<std::string> incoming;
    for (const int label : loop.counters[0]->labels) {
      incoming.push_back(
          fmt::format("[ {}, %v{} ]", loop.blocks.contains(label) ? again : from_outside, label));
    }
    return compute(fmt::format("phi {} {}", type, join(incoming, ", ")));
  };
  const std::string first = phi("i32", "1", "0");
  std::vector<std::pair<std::string, std::string>> values;
  for (const ir::Instruction* counter : loop.counters) {
    const std::string now = compute(counter->text);
    values.emplace_back(now,
                        phi(counter->operands[0].type, "zeroinitializer", fmt::format("%v{}", counter->id)));
  }
  point.tests = loop.tests.size();
  point.may_break = loop.may_break;
  point.tail = loop.tests_at_end ? 1 : 2;
  const std::string skipped =
      compute(hook(offsetof(Port, iterate), "i64", point, block.instructions.back().place,
                   fmt::format(", i32 {}, ptr %loop{}", first, block.label)));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& type = loop.counters[i]->operands[0].type;
    const std::string now = as_integer(type, values[i].first);
    const std::string step = compute(fmt::format("sub i64 {}, {}", now, as_integer(type, values[i].second)));
    const std::string leap = compute(fmt::format("mul i64 {}, {}", step, skipped));
    const std::string sum = compute(fmt::format("add i64 {}, {}", now, leap));
    const char* cast = type == "ptr" ? "inttoptr" : type == "i64" ? "bitcast" : "trunc";
    write(loop.counters[i]->id, fmt::format("{} i64 {} to {}", cast, sum, type));
  }
}

void Instrumenter::add_test(const ir::Instruction& test, int header, std::size_t index) {
  const std::string& type = test.operands[0].type;
  const std::string left = as_integer(type, test.operands[0].value);
  const std::string distance =
      compute(fmt::format("sub i64 {}, {}", left, as_integer(type, test.operands[1].value)));
  const std::string at = compute(fmt::format("getelementptr i8, ptr %loop{}, i64 {}", header,
                                             sizeof(LoopState) + index * sizeof(LoopTest)));
  write(-1, fmt::format("store i64 {}, ptr {}", distance, at));
}

void Instrumenter::add_instruction(const ir::Instruction& instruction) {
  static const std::set<std::string> partial = {"sdiv", "udiv", "srem", "urem", "shl", "lshr", "ashr"};
  if (instruction.opcode == "call") {
    add_call(instruction);
    return;
  }
  if (instruction.opcode == "unreachable") {
    write(-1, hook(offsetof(Port, fail), "void", {}, instruction.place, ", ptr null"));
  }
  if (partial.contains(instruction.opcode) && instruction.operands[0].type[0] == 'i' &&
      !instruction.operands[1].is_number()) {
    add_total_arithmetic(instruction);
  } else {
    write(instruction.id, instruction.text);
  }
}

// A GPU neither traps on a division nor wraps the distance of a shift.
void Instrumenter::add_total_arithmetic(const ir::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  const std::string& type = instruction.operands[0].type;
  const std::string& left = instruction.operands[0].value;
  const std::string& right = instruction.operands[1].value;
  const auto select = [&](const std::string& condition, const std::string& yes, const std::string& no) {
    return fmt::format("select i1 {0}, {1} {2}, {1} {3}", condition, type, yes, no);
  };
  const auto apply = [&](const std::string& by) {
    return compute(fmt::format("{} {} {}, {}", opcode, type, left, by));
  };
  if (contains(opcode, "sh")) {
    const std::string last = std::to_string(std::stoi(type.substr(1)) - 1);
    const std::string beyond = compute(fmt::format("icmp ugt {} {}, {}", type, right, last));
    write(instruction.id, select(beyond, opcode == "ashr" ? apply(last) : "0", apply(right)));
    return;
  }
  const std::string zero = compute(fmt::format("icmp eq {} {}, 0", type, right));
  const std::string divisor = compute(select(zero, "1", right));
  std::string result;
  if (opcode[0] == 's') {
    const std::string negates = compute(fmt::format("icmp eq {} {}, -1", type, right));
    const std::string negated = opcode == "sdiv" ? compute(fmt::format("sub {} 0, {}", type, left)) : "0";
    result = compute(select(negates, negated, apply(compute(select(negates, "1", divisor)))));
  } else {
    result = apply(divisor);
  }
  write(instruction.id, select(zero, "-1", result));
}

void Instrumenter::add_call(const ir::Instruction& call) {
  std::string arguments;
  for (const ir::Operand& operand : call.operands) {
    arguments += ", " + operand.text;
  }
  if (const auto offset = register_offset(call.callee)) {
    write(call.id, "load i32, ptr " + port_member(*offset));
  } else if (call.callee == meet_function) {
    const bool is_barrier = meets(call, Operation::barrier, Operation::barrier_or);
    write(call.id,
          hook(offsetof(Port, meet), "i64", {.kind = is_barrier ? Point::Kind::barrier : Point::Kind::other},
               call.place, arguments));
  } else if (call.callee == "@__kernhone_fail" || call.callee == "@llvm.trap") {
    write(-1,
          hook(offsetof(Port, fail), "void", {}, call.place, arguments.empty() ? ", ptr null" : arguments));
  } else if (call.callee == "@vprintf") {
    write(call.id, hook(offsetof(Port, print), "i32", {}, call.place, arguments));
  } else if (!is_hint(call.callee)) {
    write(call.id, host_name(call.text));
  }
}

std::string Instrumenter::hook(std::size_t offset, std::string_view result, Point point,
                               const std::string& place, const std::string& arguments) {
  point.place = intern(place);
  points_.push_back(point);
  const std::string machine = compute("load ptr, ptr " + port_member(offsetof(Port, machine)));
  const std::string function = compute("load ptr, ptr " + port_member(offset));
  return fmt::format("call {} {}(ptr {}, i32 {}{})", result, function, machine, points_.size() - 1,
                     arguments);
}

std::string Instrumenter::as_integer(const std::string& type, const std::string& value) {
  return type == "i64"
             ? value
             : compute(fmt::format("{} {} {} to i64", type == "ptr" ? "ptrtoint" : "sext", type, value));
}

std::string Instrumenter::compute(const std::string& instruction) {
  std::string name = fmt::format("%t{}", temporaries_++);
  code_ += fmt::format("  {} = {}\n", name, instruction);
  return name;
}

void Instrumenter::write(int id, const std::string& instruction) {
  code_ += id < 0 ? fmt::format("  {}\n", instruction) : fmt::format("  %v{} = {}\n", id, instruction);
}

}  // namespace kernhone::emulator
