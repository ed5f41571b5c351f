#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "devices/emulator/schedule.hpp"

namespace kernhone::emulator {

// Rewrites functions of GPU code as host code that calls through the Port, and numbers their Points.
class Instrumenter {
 public:
  Instrumenter(const ir::Unit& unit, const CodeTraits& traits) : unit_(unit), traits_(traits) {}

  // A function must come after those that it calls. Returns a guess at the registers that it needs.
  unsigned add(const ir::Function& function);
  // The offset of a C string in text().
  std::uint32_t intern(const std::string& text);

  const std::string& code() const { return code_; }
  const std::vector<Point>& points() const { return points_; }
  const std::string& text() const { return text_; }

 private:
  void add_block(const ir::Block& block, const Flow& flow, const std::map<int, Schedule>& schedules);
  void add_header(const ir::Block& block, const Loop& loop, Point point);
  void add_test(const ir::Instruction& test, int header, std::size_t index);
  void add_instruction(const ir::Instruction& instruction);
  void add_call(const ir::Instruction& call);
  void add_total_arithmetic(const ir::Instruction& instruction);
  // The text of a call through the Port's member at `offset`, for a new Point.
  std::string hook(std::size_t offset, std::string_view result, Point point, const std::string& place,
                   const std::string& arguments);
  std::string as_integer(const std::string& type, const std::string& value);
  // Writes the instruction and returns its result's name.
  std::string compute(const std::string& instruction);
  void write(int id, const std::string& instruction);

  const ir::Unit& unit_;
  CodeTraits traits_;
  std::string code_;
  std::vector<Point> points_;
  std::string text_;
  std::map<std::string, std::uint32_t> offsets_;
  int temporaries_ = 0;
};

// Whether the instrumenter replaces or drops each call of the function.
bool is_built_in(const std::string& name);

// "@sinf" for a function of the prelude that stands for the C library's; otherwise the name itself.
std::string host_name(const std::string& name);

inline constexpr std::string_view port_symbol = "@kernhone.port";

}  // namespace kernhone::emulator
