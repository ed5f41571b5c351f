#pragma once

#include "support/text.hpp"
#include "tests/cli/job.hpp"
#include "tests/cli/sums.hpp"

namespace kernhone {

// A job with all that a night has: two kernels, rewrites to tune, and a model whose first reply needs repair.
class Night : public Job {
 protected:
  void SetUp() override {
    lacks_toolkit();
    has_project({{"rows.cu", source_text("tests/cli/data/rows.cu")}, {"sum.cu", sums::program()}});
    const auto tuned = [](int terms) { return "#pragma kernhone tune SPARE = 1, 2\n" + sums::kernel(terms); };
    write_files(home() / "model", {{"wrong", sums::reply(replace_all(tuned(64), "sum + seed", "sum"))},
                                   {"repaired", sums::reply(tuned(64))},
                                   {"better", sums::reply(tuned(1), "Strategy: use the closed form")},
                                   {"answer", R"sh(cd "$(dirname "$0")"
cat > "call.$$.part" && mv "call.$$.part" "call.$$"
if ! grep -q 'The kernel `total`' "call.$$"; then echo 'I cannot.'
elif grep -q 'out\[i\] = sum;' "call.$$"; then cat repaired
elif grep -q 'k = 64' "call.$$"; then cat better
else cat wrong; fi
)sh"}});
  }

  std::string optimize() const {
    return "kernhone optimize -k total -k row_dot --rounds 2 --candidates 1 --repairs 1 --configurations 2 "
           "--model " +
           shell_word("command:sh " + shell_word((home() / "model/answer").string()));
  }

  // Starts the command, and then the script, with the command's process as $job. The status is the command's.
  Finished interferes(const std::string& command, const std::string& script) const {
    return tries(command + " 2> ../log & job=$!\n" + script +
                 "\nwait $job; status=$?; cat ../log >&2; exit $status");
  }

  // For such a script.
  static std::string until(const std::string& condition) {
    return "until " + condition + " || ! kill -0 $job; do sleep 0.05; done\n";
  }

  FileTexts patches() const { return files_under(root() / "kernhone-run/patches"); }

  // The prompts that the model has been given since the last call.
  Words take_calls() const {
    Words prompts;
    for (const auto& [name, text] : files_under(home() / "model")) {
      if (name.starts_with("call.") && fs::remove(home() / "model" / name)) {
        prompts.push_back(text);
      }
    }
    return prompts;
  }

  void start_afresh() const {
    fs::remove_all(root() / "kernhone-run");
    fs::remove_all(home() / "data");
    take_calls();
  }
};

}  // namespace kernhone
