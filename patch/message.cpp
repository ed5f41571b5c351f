#include "patch/message.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t line_width = 72;
constexpr std::size_t subject_width = 100;

std::vector<std::string> words_of(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  // Mail's encoded words can hide a line break, and `git am` may be set to drop all above a pair of scissors.
  for (const std::string sign : {"=?", ">8", "8<", ">%", "%<"}) {
    text = replace_all(text, sign, std::string{sign[0], ' ', sign[1]});
  }
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

// What `git am` takes for the start of a diff, or of another mail, when a line starts with it.
bool is_marker(std::string_view word) {
  return word.starts_with("---") || word == "diff" || word == "Index:" || word == "From";
}

std::string wrapped(const std::string& text, std::string_view first = "", std::string_view later = "") {
  std::string result(first);
  std::size_t column = 0;
  for (const std::string& word : words_of(text)) {
    const bool breaks = column > 0 && column + 1 + word.size() > line_width && !is_marker(word);
    result.append(breaks ? "\n" : column > 0 ? " " : "").append(breaks ? later : "").append(word);
    column = word.size() + (breaks ? later.size() : column > 0 ? column + 1 : first.size());
  }
  return result + "\n";
}

std::string section(std::string_view title, const std::vector<std::string>& items) {
  std::string text = items.empty() ? "" : fmt::format("\n{}\n", title);
  for (const std::string& item : items) {
    text += wrapped(item, "- ", "  ");
  }
  return text;
}

std::string subject_of(const Winner& winner) {
  std::string subject = "Speed up " + (winner.kernel.functor.empty() ? winner.kernel.name : winner.kernel.id);
  const char* separator = ": ";
  for (const std::string& word : words_of(winner.proposal.strategy)) {
    if (subject.size() + word.size() >= subject_width) {
      return subject + " ...";
    }
    subject += separator + word;
    separator = " ";
  }
  return subject;
}

std::string speed_text(const Winner& winner) {
  const Timing& timing = winner.trial.timing;
  const std::string times =
      fmt::format("{} instead of {}", duration_text(timing.variant), duration_text(timing.original));
  std::string text =
      winner.device.measured
          ? fmt::format(
                "A launch takes {}: {:.2f}x faster (99% interval {:.2f}x to {:.2f}x, {}), measured on {}.",
                times, timing.speedup(), timing.low, timing.high,
                count_text(static_cast<std::size_t>(timing.samples), "sample"), winner.device.name)
          : fmt::format(
                "A launch is estimated to take {}, an estimated speedup of {:.2f}x ({}). No time was "
                "measured on "
                "a GPU, so measure it before you rely on it.",
                times, timing.speedup(), winner.device.name);
  if (winner.application_speedup) {
    text += fmt::format(" In the application, its launches are {}{:.2f}x faster.",
                        winner.device.measured ? "" : "an estimated ", *winner.application_speedup);
  }
  return text +
         (winner.exclusive
              ? fmt::format(" This code runs only on {}.", winner.device.architecture())
              : " On another architecture it may be slower; `kernhone resume --add-device` tunes for one.");
}

std::string accuracy_text(const Winner& winner) {
  const Evidence& evidence = winner.trial.evidence;
  std::string text =
      evidence.bit_exact
          ? "The results were the same, bit for bit, in every check."
          : fmt::format(
                "Bits change: floating-point results differ by up to {:.1e} of their size, where "
                "the tolerance is {:.1e}.",
                evidence.largest_error, evidence.tolerance);
  text += winner.synthesised ? " The inputs were synthesised from the source, not captured from a run." : "";
  return text +
         (winner.why_not_built.empty() ? "" : " This patch was not built: " + winner.why_not_built + ".");
}

std::string origin_text(const Winner& winner) {
  const Origin origin = winner.proposal.origin;
  const std::string config = config_text(winner.trial.config);
  return fmt::format("kernhone took this change from {}{}.",
                     origin == Origin::rewrite   ? "a built-in rewrite"
                     : origin == Origin::pattern ? "a stored pattern"
                                                 : "a model",
                     config.empty() ? "" : ", and chose " + config);
}

std::vector<std::string> checks_of(const Winner& winner) {
  const Evidence& evidence = winner.trial.evidence;
  std::vector<std::string> checks = {
      fmt::format("It matches the original on {} and {}.",
                  count_text(static_cast<std::size_t>(evidence.workloads),
                             winner.synthesised ? "synthesised launch" : "captured launch"),
                  count_text(evidence.probes.size(), "probe"))};
  checks.insert(checks.end(), evidence.checks.begin(), evidence.checks.end());
  return checks;
}

}  // namespace

Message commit_message(const Winner& winner, const std::vector<std::string>& sites_left) {
  const Evidence& evidence = winner.trial.evidence;
  std::vector<std::string> guards;
  for (const Expression& guard : parse_variant(winner.proposal.text).guards) {
    guards.push_back(print(guard));
  }
  return {subject_of(winner),
          join({wrapped(speed_text(winner)), wrapped(accuracy_text(winner)), wrapped(origin_text(winner))},
               "\n") +
              section("The original kernel runs unless all of these hold:", guards) +
              section("These launches still run the original:", sites_left) +
              section("Checked:", checks_of(winner)) + section("Probes:", evidence.probes) +
              section("Not checked:", evidence.checks_missing) + section("Notes:", evidence.notes)};
}

Message commit_message(std::span<const Winner> winners, const std::vector<std::string>& sites_left) {
  Message message = commit_message(winners.front(), sites_left);
  for (const Winner& other : winners.subspan(1)) {
    message.body +=
        "\n" +
        wrapped(fmt::format("For {}: {}. Its checks ran before it was joined to the rest of this patch.",
                            other.device.architecture(), other.proposal.strategy)) +
        "\n" + commit_message(other, {}).body;
  }
  return message;
}

}  // namespace kernhone
