#pragma once

#include <string>
#include <vector>

#include "tests/cli/user.hpp"

namespace kernhone {

using Words = std::vector<std::string>;

// A user whose run is in kernhone-run.
class Job : public User {
 protected:
  // As on a machine with no CUDA Toolkit. It also spares the test nvcc's time.
  void lacks_toolkit() { environment_["KERNHONE_CUDA_HOME"] = home(); }

  Json result() const;
  // "ID: OUTCOME" for each of the model's variants of the first kernel.
  Words outcomes() const;

  std::string compile_line(const std::string& file) const;
  void applies_patches() const { types("git am -q --keep-cr kernhone-run/patches/*.patch"); }

  // With `--model folder`: the ids of all prompts, and of those that have no reply yet.
  Words prompts() const;
  Words open_prompts() const;
  std::string prompt(const std::string& id) const;
  void replies(const std::string& id, const std::string& text) const;
};

}  // namespace kernhone
