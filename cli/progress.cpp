#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "cli/commands.hpp"

namespace kernhone {
namespace {

const std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c >= 0 && c < ' ' && c != '\n' && c != '\t'; }, ' ');
  return text;
}

void show_progress(const std::string& line) {
  const auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - began).count();
  fmt::print(stderr, "[{}:{:02}:{:02}] {}\n", seconds / 3600, seconds / 60 % 60, seconds % 60,
             printable(line));
}

}  // namespace kernhone
