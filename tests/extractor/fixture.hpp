#pragma once

#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "extractor/commands.hpp"
#include "extractor/extract.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace kernhone {

// While it lives, there is no CUDA Toolkit, so parsing is quick and the same on every machine.
class NoToolkit {
 public:
  NoToolkit() : before_(environment_value(variable)) { setenv(variable, "none", 1); }
  NoToolkit(const NoToolkit&) = delete;
  NoToolkit& operator=(const NoToolkit&) = delete;
  ~NoToolkit() { before_ ? setenv(variable, before_->c_str(), 1) : unsetenv(variable); }

 private:
  static constexpr const char* variable = "KERNHONE_CUDA_HOME";
  std::optional<std::string> before_;
};

// Every .cu file under `root`, parsed with no toolkit.
inline Extraction extract_folder(const fs::path& root, const std::vector<std::string>& flags = {}) {
  const NoToolkit no_toolkit;
  return extract_kernels(root, bare_commands({root.string()}, flags));
}

// A project of these files, by relative path, in a temporary folder.
inline Extraction extract_files(const std::map<std::string, std::string>& files,
                                const std::vector<std::string>& flags = {}) {
  const TempFolder folder;
  for (const auto& [path, text] : files) {
    write_file(folder.path() / path, text);
  }
  return extract_folder(folder.path(), flags);
}

// The kernel with this id or name, or else the first, of a file called main.cu.
inline Kernel kernel_from(std::string_view source, std::string_view name = "") {
  const Extraction extraction = extract_files({{"main.cu", std::string(source)}});
  if (extraction.kernels.empty()) {
    throw Error("the source has no kernel");
  }
  return name.empty() ? extraction.kernels.front()
                      : select_kernels(extraction.kernels, {std::string(name)}).front();
}

}  // namespace kernhone
