#include "devices/cuda/anchors.hpp"

namespace kernhone {
namespace {

constexpr const char* entry_anchor = "kernhone_entry_";
constexpr const char* global_anchor = "kernhone_global_";

std::string lines_for(const char* anchor, const std::vector<std::string>& expressions, const char* sign) {
  std::string lines;
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    lines += "extern \"C\" { __device__ void* " + (anchor + std::to_string(i)) + " = (void*)" + sign +
             expressions[i] + "; }\n";
  }
  return lines;
}

// PTX has `anchor_0 = NAME;` or `anchor_0 = generic(NAME);`, and AMD's assembly `anchor_0:` and `.quad NAME`.
std::vector<std::string> symbols_at(std::string_view code, const char* anchor) {
  std::vector<std::string> symbols;
  for (;;) {
    const std::string name = anchor + std::to_string(symbols.size());
    const std::size_t at = std::min(code.find(name + " = "), code.find(name + ":\n"));
    if (at == code.npos) {
      return symbols;
    }
    const std::size_t end = code.find_first_of(");\n", at + name.size() + 2);
    const std::size_t begin = code.find_last_of("( \t", end) + 1;
    symbols.emplace_back(code.substr(begin, end - begin));
  }
}

}  // namespace

std::string anchor_lines(const std::vector<std::string>& entries, const std::vector<std::string>& globals) {
  return "\n" + lines_for(entry_anchor, entries, "") + lines_for(global_anchor, globals, "&");
}

void read_anchors(std::string_view assembly, Binary& binary) {
  binary.entries = symbols_at(assembly, entry_anchor);
  binary.globals = symbols_at(assembly, global_anchor);
}

}  // namespace kernhone
