#pragma once

#include <string>
#include <thread>
#include <vector>

#include "agent/run.hpp"

// One function for each subcommand. Each returns the exit status, or throws for main to report.
namespace kernhone {

enum Exit { done = 0, failed = 1, bad_input = 2, waiting = 75 };

// What the command line said, over the settings from files and the environment.
struct Arguments {
  Settings settings;
  std::string run = "kernhone-run";
  std::string mep;
  std::string variant;
  std::string output;
  bool json = false;
  // For `optimize`.
  bool is_dry = false;
  // For `resume`.
  bool adds_device = false;
  // For `doctor`.
  bool self_test = false;
  // For `report`.
  std::vector<std::string> only;
  // For `tune` on a JIT file, which `mep` then names.
  std::vector<std::string> shapes;
  std::vector<std::string> jit_options;
  std::string cache;
  std::string exported;
  // For `patterns`.
  std::string action = "list";
  std::string operand;
  bool with_code = false;
};

int optimize_command(const Arguments& arguments);
// `changes` holds the settings that were given again.
int resume_command(const Arguments& arguments, const std::function<void(Settings&)>& changes);
int report_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int extract_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int tune_command(const Arguments& arguments);
// `tune` with no MEP.
int tune_ahead_command(const Arguments& arguments);
int patterns_command(const Arguments& arguments);
int prompts_command(const Arguments& arguments);
int doctor_command();
// `doctor --self-test`.
int self_test_command(const Arguments& arguments);

// To stderr, after the time since the program began.
void show_progress(const std::string& line);

// While it lasts, stderr says what is being done: a terminal in its last line, and a log after a minute of
// silence.
class LiveStatus {
 public:
  LiveStatus();
  LiveStatus(const LiveStatus&) = delete;
  ~LiveStatus();

  static void show(const std::string& text);

 private:
  std::jthread ticker_;
};

// Text from sources, compilers and models, with nothing in it that a terminal would act on.
std::string printable(std::string text);

}  // namespace kernhone
