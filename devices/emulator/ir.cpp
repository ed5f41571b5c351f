#include "devices/emulator/ir.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <unordered_map>

#include "support/text.hpp"

namespace kernhone::emulator::ir {
namespace {

using View = std::string_view;
constexpr std::size_t none = View::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_one_of(View word, std::initializer_list<View> words) { return std::ranges::count(words, word) > 0; }

int number_after(View text, View key) {
  int number = -1;
  if (const std::size_t at = text.find(key); at != none) {
    std::from_chars(text.data() + at + key.size(), text.data() + text.size(), number);
  }
  return number;
}

// Splits outside brackets and quotes, and ends at a bracket that closes nothing.
std::vector<View> split_outside(View text, char separator) {
  std::vector<View> parts;
  int depth = 0;
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= text.size() && depth >= 0; ++i) {
    const char c = i < text.size() ? text[i] : separator;
    quoted = quoted != (c == '"');
    if (quoted) {
      continue;
    }
    depth += static_cast<int>(c == '(' || c == '[' || c == '{' || c == '<');
    depth -= static_cast<int>(c == ')' || c == ']' || c == '}' || c == '>');
    if (depth < 0 || (depth == 0 && c == separator)) {
      if (const View part = trim(text.substr(start, i - start)); !part.empty()) {
        parts.push_back(part);
      }
      start = i + 1;
    }
  }
  return parts;
}

View from(View text, View part) { return text.substr(part.data() - text.data()); }
View before(View text, View part) { return text.substr(0, part.data() - text.data()); }

// Numbered values must be defined in order, which would forbid rewriting a phi. The host has one address
// space.
std::string normalise(View line) {
  std::string out;
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    quoted = quoted != (c == '"');
    if (!quoted && c == 'a' && line.substr(i).starts_with("addrspace(")) {
      i = line.find(')', i);
    } else if (!quoted && c == 'a' && line.substr(i).starts_with("addrspacecast")) {
      out += "bitcast";
      i += View("addrspacecast").size() - 1;
    } else if (!quoted && c == '%' && is_digit(line[i + 1])) {
      out += "%v";
    } else {
      out += c;
    }
  }
  return out;
}

bool is_type(View word) {
  word.remove_suffix(word.ends_with(',') ? 1 : 0);
  return View("<{[%").find(word[0]) != none || (word[0] == 'i' && word.size() > 1 && is_digit(word[1])) ||
         is_one_of(word, {"ptr", "float", "double", "half", "bfloat", "fp128", "void", "label"});
}

int id_of(View value) { return value.starts_with("%v") ? number_after(value, "%v") : -1; }

// "TYPE ATTRIBUTE... VALUE ...", or only a type, or only a value, whose type is then that of `first`.
Operand read_operand(View text, const Operand* first) {
  const std::vector<View> words = split_outside(text, ' ');
  Operand operand{.text = std::string(text)};
  const bool typed = is_type(words[0]) && id_of(words[0]) < 0 && (first == nullptr || words.size() > 1);
  operand.type = typed || first == nullptr ? std::string(words[0]) : first->type;
  for (std::size_t i = typed ? 1 : 0; i < words.size() && operand.value.empty(); ++i) {
    const View word = words[i];
    if (word == "align") {
      ++i;
    } else if (is_one_of(word, {"getelementptr", "bitcast", "inttoptr", "ptrtoint", "add", "sub", "xor",
                                "trunc", "splat"})) {
      const View last = *std::find_if(&words[i], &words.back(), [](View part) { return part[0] == '('; });
      operand.value = from(before(text, last), word);
      operand.value += last;
    } else if (word[0] < 'a' || word[0] > 'z' ||
               is_one_of(word, {"null", "undef", "poison", "true", "false", "zeroinitializer"})) {
      operand.value = word;
    }
  }
  operand.id = id_of(operand.value);
  return operand;
}

std::vector<Operand> read_operands(View text) {
  std::vector<Operand> operands;
  for (const View part : split_outside(text, ',')) {
    operands.push_back(read_operand(part, operands.empty() ? nullptr : operands.data()));
  }
  return operands;
}

// The length of the name that starts the text.
std::size_t name_length(View text) {
  return text[1] == '"' ? text.find('"', 2) + 1 : std::min(text.find_first_of(" ,()]}>"), text.size());
}

void read_call(Instruction& call, View text) {
  for (const View word : split_outside(text, ' ')) {
    if (word == "asm") {
      call.callee = contains(text, R"( "", "~)") || contains(text, R"( "", ""()") ? "@llvm.donothing" : "asm";
      return;
    }
    if ((word[0] == '@' || id_of(word) >= 0) && word.back() == ')') {
      call.callee = word.substr(0, name_length(word));
      call.operands = read_operands(word.substr(call.callee.size() + 1));
      call.text = std::string(before(call.text, word)) + std::string(word);
      return;
    }
  }
}

void read_phi(Instruction& phi, View type, View incoming) {
  for (const View pair : split_outside(incoming, ',')) {
    const std::vector<View> parts = split_outside(pair.substr(1), ',');
    phi.operands.push_back(
        {.type = std::string(type), .value = std::string(parts[0]), .id = id_of(parts[0])});
    phi.labels.push_back(id_of(parts[1]));
  }
}

class Reader {
 public:
  explicit Reader(View text) {
    for (std::size_t start = 0; start < text.size();) {
      const View line = text.substr(start, text.find('\n', start) - start);
      start += line.size() + 1;
      if (line.starts_with('!')) {
        metadata_[number_after(line, "!")] = line;
      } else if (line.starts_with("attributes #")) {
        attributes_[number_after(line, "#")] = line;
      } else if (!line.empty()) {
        lines_.push_back(line);
      }
    }
  }

  Unit read() {
    for (; next_ < lines_.size(); ++next_) {
      const View line = lines_[next_];
      if (line.starts_with('%')) {
        unit_.types.push_back(normalise(line));
      } else if (line.starts_with('@') && !line.starts_with("@llvm.")) {
        read_global(line);
      } else if (line.starts_with("declare ")) {
        const std::string text = normalise(line.substr(0, line.rfind(')') + 1));
        unit_.declarations[symbols_in(text).at(0)] = text;
      } else if (line.starts_with("define ")) {
        read_function(line);
      }
    }
    return std::move(unit_);
  }

 private:
  void read_global(View line) {
    const std::string text = normalise(line);
    const View definition = split_outside(text, ',')[0];
    const std::vector<View> words = split_outside(definition, ' ');
    const auto kind =
        std::ranges::find_if(words, [](View word) { return word == "global" || word == "constant"; });
    if (kind == words.end()) {
      return;
    }
    Global global{.name = std::string(words[0]), .type = std::string(kind[1])};
    if (kind + 2 != words.end()) {
      global.value = from(definition, kind[2]);
    }
    const int space = number_after(line.substr(0, line.find(fmt::format(" {} ", *kind))), "addrspace(");
    global.space = space == 3                          ? Space::shared
                   : space == 4 || *kind == "constant" ? Space::constant
                                                       : Space::global;
    unit_.globals[global.name] = global;
  }

  void read_function(View first_line) {
    const std::string header = normalise(first_line);
    Function function;
    for (const View parameter :
         split_outside(first_line.substr(first_line.find('(', first_line.find('@')) + 1), ',')) {
      function.is_shared.push_back(parameter.starts_with("ptr addrspace(3)"));
    }
    const View name = View(header).substr(header.find('@'));
    function.name = name.substr(0, name_length(name));
    for (const View word : split_outside(before(header, name), ' ')) {
      if (is_type(word) || is_one_of(word, {"fastcc", "coldcc", "zeroext", "signext"})) {
        function.result += std::string(word) + " ";
      }
    }
    function.parameters = read_operands(name.substr(function.name.size() + 1));
    function.max_threads = launch_bound(function.name, attributes_[number_after(name, " #")]);
    function.blocks.push_back({.label = static_cast<int>(function.parameters.size())});
    while (lines_.at(++next_) != "}") {
      if (is_digit(lines_[next_][0])) {
        function.blocks.push_back({.label = number_after(lines_[next_], "")});
        continue;
      }
      std::string line = normalise(lines_[next_]);
      for (bool open = line.ends_with('['); open; open = !lines_[next_].starts_with("  ]")) {
        line += normalise(lines_.at(++next_));
      }
      function.blocks.back().instructions.push_back(read_instruction(trim(line)));
    }
    unit_.functions[function.name] = std::move(function);
  }

  // Clang 21 moved it from the metadata to an attribute.
  std::uint32_t launch_bound(const std::string& name, View attributes) const {
    int bound = number_after(attributes, R"("nvvm.maxntid"=")");
    const std::string annotation = name + R"(, !"maxntidx", i32 )";
    for (const auto& [id, line] : metadata_) {
      bound = line.ends_with('}') ? std::max(bound, number_after(line, annotation)) : bound;
    }
    return bound > 0 ? bound : max_block_threads;
  }

  Instruction read_instruction(View line) {
    Instruction instruction{.id = id_of(line)};
    const View metadata = line.substr(std::min(line.find(", !"), line.size()));
    const std::string place = place_of(number_after(metadata, "!dbg !"));
    instruction.merged = place.empty();
    instruction.place = last_place_ = place.empty() ? last_place_ : place;
    instruction.invariant = contains(metadata, "!nontemporal") || contains(metadata, "!invariant.load") ||
                            contains(metadata, "!alias.scope");
    instruction.text = before(line, metadata).substr(instruction.id < 0 ? 0 : line.find('=') + 2);

    const View text = instruction.text;
    const std::vector<View> words = split_outside(text, ' ');
    auto word = words.begin() + (words[0].ends_with("tail") ? 1 : 0);
    instruction.opcode = *word++;
    instruction.flags = " ";
    for (; word != words.end() && !is_type(*word); ++word) {
      instruction.flags += std::string(*word) + " ";
    }
    if (instruction.opcode == "call") {
      read_call(instruction, text);
    } else if (instruction.opcode == "phi") {
      read_phi(instruction, *word, from(text, word[1]));
    } else if (word != words.end()) {
      instruction.operands = read_operands(from(text, *word));
      for (; word != words.end() && (instruction.opcode == "br" || instruction.opcode == "switch"); ++word) {
        for (std::size_t at = 0; (at = word->find("%v", at)) != none; ++at) {
          if (before(text, word->substr(at)).ends_with("label ")) {
            instruction.labels.push_back(id_of(word->substr(at)));
          }
        }
      }
    }
    return instruction;
  }

  // The innermost line that is not in a header.
  std::string place_of(int location) {
    for (; location >= 0; location = number_after(metadata_[location], "inlinedAt: !")) {
      const int line = number_after(metadata_[location], "line: ");
      const View scope = metadata_[number_after(metadata_[location], "scope: !")];
      const std::vector<std::string> file = split(metadata_[number_after(scope, "file: !")], '"');
      if (file.size() > 1 && !contains(file[1], "/")) {
        return line > 0 ? fmt::format("{}:{}", file[1], line) : "";
      }
    }
    return "";
  }

  std::vector<View> lines_;
  std::unordered_map<int, View> metadata_;
  std::unordered_map<int, View> attributes_;
  std::size_t next_ = 0;
  std::string last_place_ = "kernel.cu";
  Unit unit_;
};

}  // namespace

Unit parse(std::string_view text) { return Reader(text).read(); }

std::vector<std::string> symbols_in(std::string_view text) {
  std::vector<std::string> symbols;
  for (std::size_t at = 0; (at = text.find_first_of("@\"", at)) != none;) {
    const std::size_t length =
        text[at] == '@' ? name_length(text.substr(at)) : text.find('"', at + 1) + 1 - at;
    if (text[at] == '@') {
      symbols.emplace_back(text.substr(at, length));
    }
    at += length;
  }
  return symbols;
}

unsigned alignment_in(std::string_view text) { return std::max(number_after(text, "align "), 1); }

std::string size_of(const std::string& type) {
  if (type[0] == 'i') {
    return std::to_string((number_after(type, "i") + 7) / 8);
  }
  if (is_one_of(type, {"float", "double", "ptr"})) {
    return type == "float" ? "4" : "8";
  }
  return fmt::format("ptrtoint (ptr getelementptr ({}, ptr null, i32 1) to i64)", type);
}

}  // namespace kernhone::emulator::ir
