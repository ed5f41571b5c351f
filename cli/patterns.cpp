#include <fmt/core.h>

#include <charconv>

#include "cli/commands.hpp"
#include "patterns/store.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

std::string line_of(const Pattern& pattern) {
  const std::string gain = fmt::format("{:.2f}x{}", pattern.gain, pattern.measured ? "" : " (estimated)");
  return fmt::format("{:>5}  {}  {}: {}, on {}\n", pattern.id, pattern.situation.kernel, pattern.strategy,
                     pattern.won() ? gain : pattern.failure, pattern.situation.device);
}

Pattern named(const PatternStore& store, const std::string& text) {
  std::int64_t id = -1;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), id).ptr == text.data() + text.size();
  if (const auto pattern = is_number ? store.find(id) : std::nullopt) {
    return *pattern;
  }
  throw InputError(
      fmt::format("there is no pattern `{}`\n  `kernhone patterns` lists them with their numbers", text));
}

}  // namespace

int patterns_command(const Arguments& arguments) {
  if (arguments.operand.empty() != (arguments.action == "list" || arguments.action == "export")) {
    throw InputError(
        fmt::format("`kernhone patterns {}` {}\n  the forms are: list, show NUMBER, forget NUMBER, export > "
                    "FILE, import FILE",
                    arguments.action, arguments.operand.empty() ? "needs an operand" : "takes no operand"));
  }
  PatternStore store;
  std::string text;
  if (arguments.action == "show") {
    const Pattern pattern = named(store, arguments.operand);
    text = fmt::format("{}traits: {}\nconfiguration: {}\nbottleneck: {}\nidea: {}\n\n{}", line_of(pattern),
                       join(pattern.situation.traits, ", "), config_text(pattern.config),
                       pattern.situation.bottleneck, pattern.idea, pattern.variant);
  } else if (arguments.action == "forget") {
    store.forget(named(store, arguments.operand).id);
  } else if (arguments.action == "export") {
    text = store.export_text(arguments.with_code);
  } else if (arguments.action == "import") {
    text =
        count_text(store.import_text(read_text(arguments.operand), arguments.operand), "new pattern") + "\n";
  } else {
    for (const Pattern& pattern : store.list()) {
      text += line_of(pattern);
    }
  }
  fmt::print("{}", printable(text));
  return Exit::done;
}

}  // namespace kernhone
