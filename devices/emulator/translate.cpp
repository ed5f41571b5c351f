#include "devices/emulator/translate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "devices/emulator/instrument.hpp"
#include "kernel/symbol.hpp"
#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

using Words = std::vector<std::string>;

// After each variable, so that an overrun does not land in the next.
constexpr std::size_t red_zone = 32 << 10;

struct Refusal {
  std::string log;
  bool unsupported = false;
};

std::string address_of(std::string_view symbol) { return fmt::format("ptrtoint (ptr {} to i64)", symbol); }

// "tile" for a variable inside a function, and "ns::table" for one outside.
std::string source_name(const std::string& symbol) {
  const std::string name = plain_signature(symbol.substr(1));
  return symbol.starts_with("@_ZZ") ? name.substr(name.rfind(':') + 1) : name;
}

class Translator {
 public:
  Translator(std::string_view gpu_code, const Program& program, int warp_size)
      : unit_(ir::parse(gpu_code)), program_(program), warp_size_(warp_size) {}

  Binary run() {
    Binary binary{.ok = true,
                  .entries = roots("entry", program_.entries),
                  .globals = roots("global", program_.globals)};
    Instrumenter instrumenter(unit_, traits());
    std::set<std::string> declarations;
    for (const std::string& symbol : reached_) {
      if (const auto function = unit_.functions.find(symbol); function != unit_.functions.end()) {
        registers_[symbol] = instrumenter.add(function->second);
      } else if (const auto global = unit_.globals.find(symbol); global != unit_.globals.end()) {
        add_variable(global->second, instrumenter.intern(source_name(symbol)));
      } else if (!is_built_in(symbol) && declarations.insert(host_name(symbol)).second) {
        data_ += replace_all(host_name(unit_.declarations.at(symbol)), " dso_local ", " ") + "\n";
      }
    }
    add_image(binary, instrumenter);
    binary.image = join(unit_.types, "\n") + "\n" + data_ + instrumenter.code();
    for (Words* symbols : {&binary.entries, &binary.globals}) {
      for (std::string& symbol : *symbols) {
        symbol.erase(0, 1);
      }
    }
    return binary;
  }

 private:
  bool is_opencl() const { return program_.flags.language == Language::opencl; }

  Words roots(std::string_view kind, const Words& expressions) {
    Words symbols;
    for (const std::string& expression : expressions) {
      const Words found =
          is_opencl()
              ? Words{"@" + expression}
              : ir::symbols_in(unit_.globals[fmt::format("@kernhone_{}_{}", kind, symbols.size())].value);
      if (found.empty() ||
          !(kind == "entry" ? unit_.functions.contains(found[0]) : unit_.globals.contains(found[0]))) {
        throw Refusal{fmt::format("error: `{}` is not defined in device code", expression)};
      }
      symbols.push_back(found[0]);
      reach(found[0], seen_, reached_);
    }
    return symbols;
  }

  // Lists a symbol after all that it uses.
  void reach(const std::string& symbol, std::set<std::string>& seen, Words& order) const {
    if (!seen.insert(symbol).second) {
      return;
    }
    const auto follow = [&](std::string_view text) {
      for (const std::string& used : ir::symbols_in(text)) {
        reach(used, seen, order);
      }
    };
    if (const auto global = unit_.globals.find(symbol); global != unit_.globals.end()) {
      follow(global->second.value);
    } else if (const auto function = unit_.functions.find(symbol); function != unit_.functions.end()) {
      for (const ir::Block& block : function->second.blocks) {
        for (const ir::Instruction& instruction : block.instructions) {
          check_call(instruction);
          follow(instruction.text);
        }
      }
    }
    order.push_back(symbol);
  }

  // Whatever is left undefined would be bound to the host's C library.
  void check_call(const ir::Instruction& call) const {
    const std::string& name = call.callee;
    if (name == "asm") {
      throw Refusal{needs_gpu(call.place, "inline PTX"), true};
    }
    if (!unit_.declarations.contains(name) || is_built_in(name) || host_name(name) != name) {
      return;
    }
    constexpr std::string_view marker = "@__kernhone_needs_";
    if (name.starts_with(marker)) {
      throw Refusal{needs_gpu(call.place, replace_all(name.substr(marker.size()), "_", " ")), true};
    }
    // OpenCL's built-in functions are overloaded.
    if (is_opencl() && (name.starts_with("@_Z") || name == "@printf")) {
      throw Refusal{needs_gpu(call.place, fmt::format("`{}`", base_name(plain_signature(name.substr(1))))),
                    true};
    }
    if (name.starts_with("@llvm.nvvm.") || name.starts_with("@__") || name == "@malloc" || name == "@free") {
      throw Refusal{needs_gpu(call.place, fmt::format("`{}`", name.substr(1))), true};
    }
    if (!name.starts_with("@llvm.")) {
      throw Refusal{
          fmt::format("{}: error: `{}` is not defined in device code", call.place, source_name(name))};
    }
  }

  CodeTraits traits() const {
    CodeTraits traits{.fast_math = std::ranges::count(program_.flags.options, "--use_fast_math") > 0};
    for (const auto& [name, function] : unit_.functions) {
      for (const ir::Block& block : function.blocks) {
        for (const ir::Instruction& instruction : block.instructions) {
          traits.fences = traits.fences ||
                          (seen_.contains(name) && meets(instruction, Operation::fence, Operation::fence));
        }
      }
    }
    return traits;
  }

  void add_variable(const ir::Global& global, std::uint32_t name) {
    if (global.space == Space::shared && global.value.empty()) {
      data_ += fmt::format("{} = internal alias i8, ptr @kernhone.dynamic\n", global.name);
      return;
    }
    const bool blank = global.value.empty() || global.value == "undef" || global.value == "poison";
    // One with a value takes room in the file.
    const std::size_t padding = blank || global.value == "zeroinitializer" ? red_zone : 256;
    data_ += fmt::format(
        "{0} = internal global {{ {1}, [{2} x i8] }} {{ {1} {3}, [{2} x i8] zeroinitializer }}, align 256\n",
        global.name, global.type, padding, blank ? "zeroinitializer" : global.value);
    indices_.emplace(global.name, indices_.size());
    variables_.insert(variables_.end(),
                      {address_of(global.name), ir::size_of(global.type), std::to_string(name),
                       std::to_string(static_cast<int>(global.space))});
  }

  // Returns the fields of its Entry.
  Words add_entry(const ir::Function& kernel, std::size_t index) {
    std::string code = fmt::format("define internal void @kernhone.entry{}(ptr %all) nounwind {{\n", index);
    Words arguments;
    Words sizes;
    std::string free_shared = "@kernhone.dynamic";
    for (const ir::Operand& parameter : kernel.parameters) {
      code += fmt::format("  %slot{0} = getelementptr ptr, ptr %all, i64 {0}\n", parameter.id);
      if (const std::size_t at = parameter.text.find("byval("); at != std::string::npos) {
        const std::size_t start = at + std::string_view("byval(").size();
        const std::size_t end = parameter.text.find(')', std::max(start, parameter.text.rfind('"') + 1));
        sizes.push_back(ir::size_of(parameter.text.substr(start, end - start)));
        code += fmt::format("  %v{0} = load ptr, ptr %slot{0}\n", parameter.id);
      } else if (kernel.is_shared.at(sizes.size())) {
        // The argument is the size of its memory.
        sizes.emplace_back("8");
        code += fmt::format(
            "  %v{0} = bitcast ptr {1} to ptr\n  %at{0} = load ptr, ptr %slot{0}\n  %size{0} = load i64, ptr "
            "%at{0}\n"
            "  %more{0} = add i64 %size{0}, {2}\n  %step{0} = and i64 %more{0}, -{3}\n"
            "  %free{0} = getelementptr i8, ptr %v{0}, i64 %step{0}\n",
            parameter.id, free_shared, local_memory_alignment - 1, local_memory_alignment);
        free_shared = fmt::format("%free{}", parameter.id);
      } else {
        sizes.push_back(ir::size_of(parameter.type));
        code += fmt::format("  %at{0} = load ptr, ptr %slot{0}\n  %v{0} = load {1}, ptr %at{0}\n",
                            parameter.id, parameter.type);
      }
      arguments.push_back(parameter.text);
    }
    data_ += fmt::format("{}  call {}{}({})\n  ret void\n}}\n", code, kernel.result, kernel.name,
                         join(arguments, ", "));

    std::set<std::string> seen;
    Words used;
    reach(kernel.name, seen, used);
    Words shared;
    for (const std::string& symbol : used) {
      if (indices_.contains(symbol) && unit_.globals.at(symbol).space == Space::shared) {
        shared.push_back(ir::size_of(unit_.globals.at(symbol).type));
      }
    }
    return {address_of(fmt::format("@kernhone.entry{}", index)),
            std::to_string(kernel.max_threads),
            std::to_string(registers_.at(kernel.name)),
            table(sizes),
            std::to_string(sizes.size()),
            table(shared),
            std::to_string(shared.size())};
  }

  void add_image(const Binary& binary, const Instrumenter& instrumenter) {
    Words entries;
    for (std::size_t i = 0; i < binary.entries.size(); ++i) {
      const Words fields = add_entry(unit_.functions.at(binary.entries[i]), i);
      entries.insert(entries.end(), fields.begin(), fields.end());
    }
    Words globals;
    for (const std::string& symbol : binary.globals) {
      globals.push_back(std::to_string(indices_.at(symbol)));
    }
    data_ +=
        fmt::format("{} = internal global [{} x i8] zeroinitializer, align 64\n", port_symbol, sizeof(Port));
    data_ += fmt::format("@kernhone.dynamic = internal global [{} x i8] zeroinitializer, align 1024\n",
                         max_dynamic_shared + red_zone);
    const std::vector<Point>& points = instrumenter.points();
    const Words image = {std::to_string(image_format),
                         address_of(port_symbol),
                         bytes(instrumenter.text()),
                         address_of("@kernhone.dynamic"),
                         bytes({reinterpret_cast<const char*>(points.data()), points.size() * sizeof(Point)}),
                         std::to_string(points.size()),
                         table(variables_),
                         std::to_string(indices_.size()),
                         table(entries),
                         std::to_string(binary.entries.size()),
                         table(globals),
                         std::to_string(globals.size()),
                         std::to_string(warp_size_)};
    data_ += fmt::format("@{} = constant [{} x i64] [i64 {}]\n", image_symbol, image.size(),
                         join(image, ", i64 "));
  }

  // These three define a constant and return its address.
  std::string constant(const std::string& definition) {
    const std::string name = fmt::format("@kernhone.table{}", tables_++);
    data_ += fmt::format("{} = internal constant {}, align 8\n", name, definition);
    return address_of(name);
  }

  std::string table(const Words& values) {
    return values.empty()
               ? "0"
               : constant(fmt::format("[{} x i64] [i64 {}]", values.size(), join(values, ", i64 ")));
  }

  std::string bytes(std::string_view content) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    std::string escaped;
    for (const unsigned char byte : content) {
      escaped += {'\\', digits[byte >> 4], digits[byte & 15]};
    }
    return constant(fmt::format("[{} x i8] c\"{}\"", content.size(), escaped));
  }

  ir::Unit unit_;
  const Program& program_;
  int warp_size_;
  std::set<std::string> seen_;
  Words reached_;
  std::map<std::string, unsigned> registers_;
  std::map<std::string, std::size_t> indices_;
  Words variables_;
  std::string data_;
  int tables_ = 0;
};

}  // namespace

std::string roots_of(const Program& program) {
  std::string source = "\n#line 1 \"launch-plan\"\n";
  // Its kernels keep their names, and are never dropped.
  if (program.flags.language == Language::opencl) {
    return source;
  }
  for (std::size_t i = 0; i < program.entries.size(); ++i) {
    source += fmt::format("__device__ void* kernhone_entry_{} = (void*)({});\n", i, program.entries[i]);
  }
  for (std::size_t i = 0; i < program.globals.size(); ++i) {
    source += fmt::format("__device__ void* kernhone_global_{} = (void*)__builtin_addressof({});\n", i,
                          program.globals[i]);
  }
  return source;
}

Binary translate(std::string_view gpu_code, const Program& program, int warp_size) {
  try {
    return Translator(gpu_code, program, warp_size).run();
  } catch (const Refusal& refusal) {
    return {.unsupported = refusal.unsupported, .log = refusal.log};
  }
}

std::string needs_gpu(std::string_view place, std::string_view what) {
  return fmt::format("{}: {} needs a GPU\n  the emulator cannot run it; use a machine that has one", place,
                     what);
}

}  // namespace kernhone::emulator
