#include "extractor/extract.hpp"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "extractor/merge.hpp"
#include "extractor/opencl_sites.hpp"
#include "extractor/units.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

std::function<bool(const std::string&)> matcher_of(const std::string& selector) {
  constexpr std::string_view prefix = "regex:";
  if (!selector.starts_with(prefix)) {
    return [&selector](const std::string& name) { return name == selector; };
  }
  auto compiled = std::make_unique<regex_t>();
  if (const int fault = regcomp(compiled.get(), selector.c_str() + prefix.size(), REG_EXTENDED | REG_NOSUB);
      fault != 0) {
    std::array<char, 128> reason{};
    regerror(fault, compiled.get(), reason.data(), reason.size());
    throw InputError(fmt::format("-k {}: {}\n  write an extended regular expression, as for `grep -E`",
                                 selector, reason.data()));
  }
  const std::shared_ptr<regex_t> pattern(compiled.release(), [](regex_t* used) {
    regfree(used);
    delete used;
  });
  return
      [pattern](const std::string& name) { return regexec(pattern.get(), name.c_str(), 0, nullptr, 0) == 0; };
}

InputError no_match(const std::vector<Kernel>& kernels, const std::string& selector) {
  const bool is_pattern = selector.starts_with("regex:");
  const std::string wanted = selector.substr(is_pattern ? 6 : 0);
  const std::string what = fmt::format("no kernel {} '{}'", is_pattern ? "matches" : "named", wanted);
  if (kernels.empty()) {
    return InputError(what +
                      "\n  these sources define no kernel; name the files that do, or use --build or -p");
  }
  std::vector<std::string> ids;
  std::ranges::transform(kernels, std::back_inserter(ids), &Kernel::id);
  const Kernel& near = *std::ranges::find(kernels, closest(wanted, ids), &Kernel::id);
  return InputError(fmt::format("{}: {}\n  the closest is '{}'; `kernhone list` shows all {}", near.file,
                                what, near.id, kernels.size()));
}

Extraction with_opencl_launches(const fs::path& root, Extraction extraction) {
  std::optional<OpenClHosts> hosts;
  for (Kernel& kernel : extraction.kernels) {
    if (kernel.flags.language != Language::opencl) {
      continue;
    }
    kernel.launches = (hosts ? *hosts : hosts.emplace(root)).launches_of(kernel);
    if (!kernel.instances.empty() && !kernel.instances[0].globals.empty()) {
      kernel.obstacle = "it uses a program-scope `__global` variable, which the host cannot read";
    }
  }
  return extraction;
}

}  // namespace

Extraction extract_kernels(const fs::path& root, const std::vector<CompileCommand>& commands,
                           const std::vector<std::string>& names) {
  Units units(root, commands, names);
  units.parse_those_mentioning(names);
  // A name that is written nowhere may have been pasted together by a macro.
  if (!std::ranges::all_of(names, [&](const std::string& name) { return units.defines_kernel(name); })) {
    units.parse_those_mentioning({"##"});
  }
  units.link();
  units.note_unseen_callers();
  return with_opencl_launches(root, merge(units.summaries()));
}

Extraction list_kernels(const fs::path& root, const std::vector<CompileCommand>& commands,
                        const fs::path& cache) {
  Units units(root, commands, {});
  units.list(cache);
  return with_opencl_launches(root, merge(units.summaries()));
}

std::vector<Kernel> select_kernels(const std::vector<Kernel>& kernels,
                                   const std::vector<std::string>& selectors) {
  std::vector<bool> chosen(kernels.size(), selectors.empty());
  for (const std::string& selector : selectors) {
    const auto matches = matcher_of(selector);
    bool found = false;
    // A generic kernel's name stands for its lambdas and functors, unless it is a Kernel itself.
    const bool is_id = std::ranges::count(kernels, selector, &Kernel::id) > 0;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      const bool by_name = kernels[i].functor.empty() || !is_id;
      if (matches(kernels[i].id) ||
          (by_name && (matches(kernels[i].name) || matches(qualified_name(kernels[i]))))) {
        chosen[i] = found = true;
      }
    }
    if (!found) {
      throw no_match(kernels, selector);
    }
  }
  std::vector<Kernel> selected;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (chosen[i]) {
      selected.push_back(kernels[i]);
    }
  }
  return selected;
}

}  // namespace kernhone
