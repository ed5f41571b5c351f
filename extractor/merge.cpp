#include "extractor/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <tuple>

#include "extractor/facts.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

int instance_index(const Kernel& kernel, const std::string& signature) {
  const auto found = std::ranges::find(kernel.instances, signature, &Instance::signature);
  return found == kernel.instances.end() ? -1 : static_cast<int>(found - kernel.instances.begin());
}

// An instance can join only a source that holds all that its own did.
void merge_kernel(FoundKernel& kept, FoundKernel other, std::vector<std::string>& warnings) {
  if (kept.kernel.instances.empty() || !other.kernel.obstacle.empty() ||
      (kept.kernel.obstacle.empty() && !other.kernel.instances.empty() &&
       !has_lines_of(kept.kernel.source, other.kernel.source) &&
       has_lines_of(other.kernel.source, kept.kernel.source))) {
    std::swap(kept, other);
  }
  Kernel& kernel = kept.kernel;
  kernel.project_macros.merge(other.kernel.project_macros);
  kernel.redefined_macros.merge(other.kernel.redefined_macros);
  if (!other.kernel.instances.empty() && kernel.obstacle.empty() &&
      other.kernel.parameters.size() != kernel.parameters.size()) {
    kernel.obstacle = varying_parameters;
  }
  const bool differs = kernel.obstacle.empty() && !other.kernel.instances.empty() &&
                       !has_lines_of(kernel.source, other.kernel.source);
  if (differs && !kernel.functor.empty()) {
    kernel.obstacle =
        "another file compiles it with other types or macros, which a patch would change unchecked";
  } else if (differs && kernel.flags.language == Language::opencl) {
    kernel.obstacle =
        "the application builds it with several sets of macros, which a patch would change unchecked";
  } else if (differs) {
    warnings.push_back(fmt::format(
        "{}:{}: {} is compiled with other types or macros in another file; only its first form is used",
        kernel.file, kernel.line, kernel.name));
    return;
  }
  for (Instance& instance : other.kernel.instances) {
    if (instance_index(kernel, instance.signature) < 0) {
      kernel.instances.push_back(std::move(instance));
    }
  }
  add_features(kernel.features, other.kernel.features);
}

bool is_launch_of(const FoundLaunch& launch, const FoundKernel& found) {
  if (!found.kernel.functor.empty()) {
    return found.keys.front().starts_with(launch.kernel_key) &&
           instance_index(found.kernel, launch.signature) >= 0;
  }
  if (!launch.kernel_key.empty()) {
    return launch.kernel_key == found.keys.front();
  }
  return !found.kernel.internal && instance_index(found.kernel, launch.signature) >= 0;
}

void add_launches(FoundKernel& found, const std::vector<Summary>& summaries, const FactsBySite& facts) {
  struct Seen {
    LaunchSite site;
    std::set<std::string> signatures;
  };
  std::map<std::pair<std::string, std::size_t>, Seen> sites;
  for (const Summary& summary : summaries) {
    for (const FoundLaunch& launch : summary.launches) {
      if (launch.name == found.kernel.name && is_launch_of(launch, found)) {
        Seen& seen =
            sites.try_emplace({launch.site.range.file, launch.site.range.bytes.begin}, Seen{launch.site})
                .first->second;
        seen.signatures.insert(launch.signature);
      }
    }
  }
  for (auto& [place, seen] : sites) {
    seen.signatures.erase("");
    seen.site.instance =
        seen.signatures.size() == 1 ? instance_index(found.kernel, *seen.signatures.begin()) : -1;
    seen.site.launches_others = !found.kernel.template_header.empty() &&
                                std::ranges::any_of(seen.signatures, [&](const auto& signature) {
                                  return instance_index(found.kernel, signature) < 0;
                                });
    seen.site.facts = facts_at(facts, found.kernel, seen.site);
    found.kernel.launches.push_back(std::move(seen.site));
  }
}

std::string path_safe(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.' && letter != '-'; },
      '_');
  return text;
}

// From the shortest to one that is always unique.
std::vector<std::string> possible_ids(const FoundKernel& found) {
  const Kernel& kernel = found.kernel;
  const std::string scoped =
      found.label.empty() ? replace_all(qualified_name(kernel), "::", ".") : found.scoped_label;
  const fs::path file = kernel.file;
  std::vector<std::string> ids = {
      found.label.empty() ? kernel.name : found.label,
      scoped,
      scoped + "-" + file.stem().string(),
      scoped + "-" + replace_all(fs::path(file).replace_extension().string(), "/", "-"),
      fmt::format("{}-{}-{}", scoped, file.stem().string(), kernel.line),
      scoped + "-" + digest(found.keys.front()).substr(0, 8)};
  std::ranges::transform(ids, ids.begin(), path_safe);
  return ids;
}

void assign_ids(std::vector<FoundKernel>& kernels) {
  std::map<std::string, std::set<const FoundKernel*>> claims;
  for (const FoundKernel& found : kernels) {
    for (const std::string& id : possible_ids(found)) {
      claims[id].insert(&found);
    }
  }
  for (FoundKernel& found : kernels) {
    const std::vector<std::string> ids = possible_ids(found);
    found.kernel.id = *std::find_if(ids.begin(), ids.end() - 1,
                                    [&](const std::string& id) { return claims[id].size() == 1; });
  }
}

}  // namespace

bool has_lines_of(const std::string& source, const std::string& other) {
  const std::vector<std::string> lines = lines_of(source);
  const std::set<std::string> present(lines.begin(), lines.end());
  return std::ranges::all_of(lines_of(other),
                             [&](const std::string& line) { return line.empty() || present.contains(line); });
}

void add_features(Features& all, const Features& more) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    all.thread_axes.at(axis) |= more.thread_axes.at(axis);
    all.block_axes.at(axis) |= more.block_axes.at(axis);
  }
  for (const auto flag :
       {&Features::atomics, &Features::barriers, &Features::shared_memory, &Features::warp_operations,
        &Features::assembly, &Features::reinterprets, &Features::textures}) {
    all.*flag |= more.*flag;
  }
}

Extraction merge(const std::vector<Summary>& summaries) {
  std::vector<std::string> warnings;
  std::vector<FoundKernel> kernels;
  std::map<std::string, std::size_t> by_key;
  std::map<std::string, std::set<std::string>> reached_by;
  std::vector<const LoweredCode*> host_code;
  for (const Summary& summary : summaries) {
    host_code.push_back(&summary.host_code);
    warnings.insert(warnings.end(), summary.warnings.begin(), summary.warnings.end());
    for (const FoundKernel& found : summary.kernels) {
      if (const auto [entry, is_new] = by_key.try_emplace(found.keys.front(), kernels.size()); is_new) {
        kernels.push_back(found);
      } else {
        merge_kernel(kernels[entry->second], found, warnings);
      }
    }
    for (const auto& [function, users] : summary.reached_by) {
      reached_by[function].insert(users.begin(), users.end());
    }
  }
  // Its lambdas stand for a generic kernel that is given nothing else.
  std::erase_if(kernels, [&](const FoundKernel& found) {
    const std::string prefix = found.keys.front() + functor_key_mark;
    const auto next = by_key.lower_bound(prefix);
    return found.kernel.instances.empty() && next != by_key.end() && next->first.starts_with(prefix);
  });
  std::ranges::stable_sort(
      kernels, {}, [](const FoundKernel& found) { return std::tie(found.kernel.file, found.kernel.line); });
  assign_ids(kernels);
  const FactsBySite facts = find_launch_facts(host_code);
  Extraction extraction;
  for (FoundKernel& found : kernels) {
    add_launches(found, summaries, facts);
    for (std::size_t i = 0; i < found.keys.size(); ++i) {
      const std::set<std::string>& users = reached_by[found.keys[i]];
      found.kernel.functions[i].shared = std::ranges::any_of(users, [&](const std::string& user) {
        return user != found.keys.front() && !user.starts_with(found.keys.front() + functor_key_mark);
      });
      if (std::optional<CallOperator>& call = found.kernel.functions[i].call) {
        call->called_on_host = users.contains(host_code_key);
      }
    }
    extraction.kernels.push_back(std::move(found.kernel));
  }
  for (std::string& warning : warnings) {
    if (std::ranges::count(extraction.warnings, warning) == 0) {
      extraction.warnings.push_back(std::move(warning));
    }
  }
  return extraction;
}

}  // namespace kernhone
