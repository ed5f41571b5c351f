#pragma once

#include <vector>

#include "patch/mirror.hpp"
#include "support/process.hpp"

namespace kernhone {

// Past this, a project's largest files are taken for input. Where there is a mount namespace, they are shared
// and cannot be written to.
inline constexpr std::uintmax_t most_copied_bytes = std::uintmax_t{4} << 30;

// Copies a project so that its links lead to copies too. What lies behind the links that leave the project
// goes in a folder beside each copy, as far as a budget allows; the rest is taken for input, and is shared.
//
// Such links lead through a portal, a temporary folder of links that is turned to the copy in use.
class Links {
 public:
  // The `others` are copied as if links led to them.
  Links(const fs::path& root, Excluded excluded, const std::vector<fs::path>& others = {});

  // Makes the first copy,
  void copy_project(const fs::path& tree);
  // and any other.
  static void copy(const fs::path& from, const fs::path& to);
  static fs::path beside(const fs::path& tree);

  // Each folder outside the project that has a copy, as `at`, and that copy beside this tree.
  std::vector<Mount> outside(const fs::path& tree) const;

  // Makes the links lead to this copy,
  void show(const fs::path& tree) const;
  // or to the originals' own paths, for a command that these mounts cover them for.
  std::vector<Mount> cover(const fs::path& tree) const;

  // The shared files that have changed since it last looked. These copies now have their own.
  std::vector<fs::path> unshare_changed(const std::vector<fs::path>& trees);

 private:
  struct File {
    fs::path original;
    // From the folder beside a copy.
    fs::path copy;
    std::uintmax_t size = 0;
    fs::file_time_type time;
    bool writable = false;
    bool shared = true;
  };

  void survey_project();
  void share_inputs(std::vector<File> large, std::uintmax_t others);
  void survey_place(std::size_t place);
  void redirect(const fs::path& link, std::size_t place);
  void choose_copies();
  std::optional<std::size_t> place_of(const fs::path& path) const;
  bool is_new_place(const fs::path& folder) const;
  fs::path original_of(std::size_t place, const fs::path& path) const;

  Excluded excluded_;
  TempFolder portal_;
  // The root, then the folders that links lead to.
  std::vector<fs::path> places_;
  // The files of each place; for the root, those outside that links lead to one by one.
  std::vector<std::vector<File>> files_;
  StandIns stand_ins_;
};

}  // namespace kernhone
