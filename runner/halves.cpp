#include "runner/halves.hpp"

#include <fmt/core.h>

#include "kernel/tokens.hpp"

namespace kernhone {
namespace {

std::optional<std::size_t> start_of_body(std::string_view function) {
  int depth = 0;
  for (const Token& token : tokenize(function)) {
    depth += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
    if (depth == 0 && token.text == "{") {
      return token.range.end;
    }
  }
  return std::nullopt;
}

// By a hash, so that blocks at any distance are often in different halves. It adds no line to the source.
std::string leave_unless_in(int half, Language language) {
  return fmt::format(
      " {{ unsigned kernhone_hash = (unsigned)({}) * 2654435761u;"
      " if ((kernhone_hash ^ kernhone_hash >> 15) * 2246822519u >> 31 != {}u) return; }} ",
      language == Language::opencl ? "get_group_id(0) + 8191 * get_group_id(1) + 65599 * get_group_id(2)"
                                   : "blockIdx.x + 8191 * blockIdx.y + 65599 * blockIdx.z",
      half);
}

}  // namespace

std::vector<Program> halves_of(const Kernel& kernel, const Instance& instance) {
  const TextRange function = kernel.functions.at(0).extracted;
  const std::optional<std::size_t> body = start_of_body(function.in(kernel.source));
  std::vector<Program> halves;
  for (int half = 0; body && half < 2; ++half) {
    Kernel changed = kernel;
    changed.source.insert(function.begin + *body, leave_unless_in(half, kernel.flags.language));
    halves.push_back(original_program(changed, instance));
  }
  return halves;
}

}  // namespace kernhone
