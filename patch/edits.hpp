#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"
#include "kernel/workload.hpp"
#include "patch/habits.hpp"
#include "patch/message.hpp"
#include "support/files.hpp"

namespace kernhone {

// What puts a variant into the project.
struct Change {
  // By file, relative to the project's root. The ranges are in the original files.
  std::map<std::string, std::vector<Edit>> edits;
  // The launches that still run the original, each as "FILE:LINE: why".
  std::vector<std::string> sites_left;
  // Sentences for the patch's message.
  std::vector<std::string> notes;
  // For a plan: what a site calls, as "SPACE::launch". In OpenCL, just SPACE.
  std::string launcher;
};

// Where a plan stands among those for the kernel's other architectures.
struct Chain {
  // Whether the launch sites call it.
  bool is_first = true;
  // The Change::launcher that gets the launches which it does not take, or "" for the original.
  std::string next;
};

// Marks a launch that no variant was checked for, so that no patch changes what it runs.
void keep_on_original(LaunchSite& site, std::string_view why);
// Takes out the instances that have no workload, and marks their launches so. A launch of several instances
// can stay open to a plan, whose launcher then tests the template arguments.
void drop_unchecked_instances(Kernel& kernel, std::vector<Workload>& workloads);
// Those so marked, each as "FILE:LINE".
std::vector<std::string> unchecked_sites(const Kernel& kernel);
// Why those leave room for no patch at all.
std::optional<std::string> unchecked_obstacle(const Kernel& kernel);

// Why no patch can be made of this variant in any configuration, or nothing if one can. Reads no file.
std::optional<std::string> patch_obstacle(const Kernel& kernel, const Variant& variant);

// Reads the original files under `root`. Throws InputError with the patch_obstacle if there is one, and if a
// file is no longer what the kernel was extracted from. `added_before` is the code that earlier patches add,
// whose names are taken.
Change make_change(const fs::path& root, const Habits& habits, const Winner& winner,
                   std::string_view added_before = "", const Chain& chain = {});

}  // namespace kernhone
