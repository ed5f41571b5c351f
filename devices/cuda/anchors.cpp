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

// The lines end `anchor_0 = NAME;` or `anchor_0 = generic(NAME);`.
std::vector<std::string> symbols_at(std::string_view ptx, const char* anchor) {
  std::vector<std::string> symbols;
  for (;;) {
    const std::size_t at = ptx.find(anchor + std::to_string(symbols.size()) + " = ");
    if (at == ptx.npos) {
      return symbols;
    }
    const std::size_t end = ptx.find_first_of(");", at);
    const std::size_t begin = ptx.find_last_of("( ", end) + 1;
    symbols.emplace_back(ptx.substr(begin, end - begin));
  }
}

}  // namespace

std::string anchor_lines(const std::vector<std::string>& entries, const std::vector<std::string>& globals) {
  return "\n" + lines_for(entry_anchor, entries, "") + lines_for(global_anchor, globals, "&");
}

void read_anchors(std::string_view ptx, Binary& binary) {
  binary.entries = symbols_at(ptx, entry_anchor);
  binary.globals = symbols_at(ptx, global_anchor);
}

}  // namespace kernhone
