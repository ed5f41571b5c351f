#pragma once

#include <map>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace kernhone {

// The texts that prompts are made from: the files of prompts/, or a user's own in their place.
class Templates {
 public:
  using Fields = std::map<std::string, std::string, std::less<>>;

  // Files in `folder`, unless that is empty, win over those among the user's settings. Throws InputError for
  // a file or a `{{field}}` that there is not.
  explicit Templates(const fs::path& folder);

  // In one pass, so that a `{{name}}` in the user's source or a model's reply stays as it is.
  std::string render(const std::string& name, const Fields& fields = {}) const;

 private:
  void read_overrides(const fs::path& folder);

  std::map<std::string, std::string> texts_;
};

// The built-in ones, by the names of their files.
std::map<std::string, std::string> built_in_templates();

}  // namespace kernhone
