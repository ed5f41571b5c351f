#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "cli/commands.hpp"
#include "support/parallel.hpp"

namespace kernhone {
namespace {

constexpr std::chrono::minutes longest_silence{1};
constexpr const char* erase_line = "\r\033[K";
const std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();

std::mutex mutex;
bool is_live = false;
std::string status;
std::chrono::steady_clock::time_point last_line = began;

std::string stamped(const std::string& text) {
  const auto seconds =
      std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - began).count();
  return fmt::format("[{}:{:02}:{:02}] {}", seconds / 3600, seconds / 60 % 60, seconds % 60, printable(text));
}

// A line that wrapped could not be erased. It leaves the cursor at the start, for whatever else is printed.
std::string status_line() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  std::string line = stamped(status).substr(0, (size.ws_col > 0 ? size.ws_col : 80) - 1);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  return line + "\r";
}

// A log on a full disk, or a terminal that has gone, is no reason to lose the night.
void put(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c >= 0 && c < ' ' && c != '\n' && c != '\t'; }, ' ');
  return text;
}

void show_progress(const std::string& line) {
  const std::scoped_lock lock(mutex);
  status.clear();
  last_line = std::chrono::steady_clock::now();
  put((is_live ? erase_line : "") + stamped(line) + "\n");
}

LiveStatus::LiveStatus() {
  is_live = isatty(STDERR_FILENO) != 0 && environment_value("TERM").value_or("dumb") != "dumb";
  ticker_ = std::jthread([](const std::stop_token& stop) {
    while (sleep_unless(stop, std::chrono::milliseconds(250))) {
      const std::scoped_lock lock(mutex);
      if (is_live) {
        put(erase_line + status_line());
      } else if (!status.empty() && std::chrono::steady_clock::now() > last_line + longest_silence) {
        last_line = std::chrono::steady_clock::now();
        put(stamped(status) + "\n");
      }
    }
  });
}

LiveStatus::~LiveStatus() {
  ticker_ = {};
  const std::scoped_lock lock(mutex);
  put(std::exchange(is_live, false) ? erase_line : "");
}

void LiveStatus::show(const std::string& text) {
  const std::scoped_lock lock(mutex);
  status = text;
}

}  // namespace kernhone
