#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/device_info.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

// Stored by number: add at the end.
enum class Outcome {
  passed,
  // The text is no variant, or does not fit the kernel.
  malformed,
  broken_rule,
  compile_error,
  bad_launch,
  fault,
  hang,
  wrong_result,
  // A race, an uninitialised read or an access out of bounds that the original lacks.
  unclean,
  // Its guards are false wherever it was tried.
  never_ran,
  // This device cannot run it.
  unsupported,
};

// "compile error", "wrong result".
std::string_view outcome_name(Outcome outcome);

// Times are means over the kernel's launches in the application.
struct Timing {
  double original = 0;
  double variant = 0;
  // The 99% confidence interval of the speedup.
  double low = 0;
  double high = 0;
  int samples = 0;

  double speedup() const { return variant > 0 ? original / variant : 0; }
};

// What a Trial that passed was checked on.
struct Evidence {
  int workloads = 0;
  // What each probe that counted was: "fresh data, rows=311, cols=197".
  std::vector<std::string> probes;
  bool bit_exact = true;
  // Over all floating-point outputs, relative to the size of the values around each.
  double largest_error = 0;
  double tolerance = 0;
  // Sentences: checks that passed, checks that this machine could not do, and facts about the original.
  std::vector<std::string> checks;
  std::vector<std::string> checks_missing;
  std::vector<std::string> notes;
};

// One Variant in one configuration, judged.
struct Trial {
  Config config;
  Outcome outcome = Outcome::passed;
  // For a failure: the compiler's log, or which buffer differs, where and on which probe.
  std::string detail;
  Timing timing;
  Evidence evidence;
  // From the compiler, for the plan's hungriest kernel; 0 if it does not say.
  int registers = 0;
  int spilled_bytes = 0;
  std::optional<Counts> counts;

  bool passed() const { return outcome == Outcome::passed; }
};

enum class Verdict { faster, slower, inconclusive, rejected };

Verdict verdict_of(const Trial& trial);
std::string_view verdict_name(Verdict verdict);

}  // namespace kernhone
