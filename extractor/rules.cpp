#include "extractor/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "extractor/directives.hpp"
#include "extractor/usage.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Each way through the #if branches, and each configuration, takes one parse.
constexpr std::size_t branch_limit = 16;
constexpr std::size_t config_limit = 32;
constexpr int double_digits = 53;

// What a variant may do because the original does it.
class Allowance {
 public:
  Allowance(const Kernel& kernel, const RuleOptions& options)
      : is_functor_(!kernel.functor.empty()),
        lower_precision_(options.allow_lower_precision),
        fast_maths_(std::ranges::count(kernel.flags.options, "--use_fast_math") > 0 ||
                    std::ranges::count(kernel.flags.options, "-cl-fast-relaxed-math") > 0) {}

  void add(const std::vector<Use>& uses) {
    for (const Use& use : uses) {
      seen_.insert(use.what);
      digits_ = use.kind == Use::Kind::narrow_type ? std::min(digits_, use.digits) : digits_;
    }
  }

  // The first in the variant's text.
  std::optional<Use> first_refused(const std::vector<Use>& uses) const {
    std::optional<Use> first;
    const auto order = [](const Use& use) { return std::pair(use.line == 0, use.line); };
    for (const Use& use : uses) {
      if (!allows(use) && (!first || order(use) < order(*first))) {
        first = use;
      }
    }
    return first;
  }

 private:
  bool allows(const Use& use) const {
    if (use.kind == Use::Kind::forbidden || use.kind == Use::Kind::borrowed) {
      return use.kind == Use::Kind::borrowed && seen_.contains(use.what);
    }
    if (use.kind == Use::Kind::restriction) {
      return !is_functor_ || seen_.contains(use.what);
    }
    // With fast maths the compiler puts those same instructions into the original.
    return lower_precision_ || seen_.contains(use.what) || use.digits >= digits_ ||
           (fast_maths_ && contains(use.what, "the approximate") && !contains(use.what, "f64"));
  }

  bool is_functor_;
  bool lower_precision_;
  bool fast_maths_;
  int digits_ = double_digits;
  std::set<std::string> seen_;
};

// A run judges many variants of few kernels.
const CodeUsage& original_usage(const Kernel& kernel, const Instance& instance) {
  static std::mutex mutex;
  static std::map<std::string, CodeUsage> known;
  const Program program = original_program(kernel, instance);
  const std::string key =
      digest(program.source + instance.expression + kernel.flags.standard + kernel.flags.compiler);
  const std::scoped_lock lock(mutex);
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, usage_of(program, {})).first->second;
}

// Instances that differ only in their numbers share one text, all of which is examined.
std::vector<const Instance*> instances_by_types(const Kernel& kernel) {
  std::vector<const Instance*> instances;
  std::set<std::string> seen;
  for (const Instance& instance : kernel.instances) {
    std::string types;
    for (const TemplateArgument& argument : instance.template_arguments) {
      types += argument.is_type ? argument.text + ";" : "";
    }
    for (const Type& type : instance.types) {
      types += is_floating(type.kind) ? type.spelling + ";" : "";
    }
    if (seen.insert(types).second) {
      instances.push_back(&instance);
    }
  }
  return instances;
}

// Empty if there are too many.
std::vector<Config> all_configs(const Variant& variant) {
  std::vector<Config> configs = {{}};
  for (const Tunable& tunable : variant.tunables) {
    if (configs.size() * tunable.values.size() > config_limit) {
      return {};
    }
    std::vector<Config> more;
    for (const Config& config : configs) {
      for (const std::int64_t value : tunable.values) {
        more.emplace_back(config)[tunable.name] = value;
      }
    }
    configs = std::move(more);
  }
  return configs;
}

std::optional<Use> refused_use(const Kernel& kernel, const Variant& variant, const RuleOptions& options) {
  Subject subject{.is_variant = true, .is_spliced = variant.plan.empty()};
  for (const Function& function : kernel.functions) {
    if (function.on_host && subject.is_spliced) {
      subject.on_host.push_back(function.name);
    }
  }
  // Text may serve any instance, as in `if constexpr (sizeof(T) == 4)`, but what runs answers to its own.
  Allowance for_text(kernel, options);
  for (const Instance* instance : instances_by_types(kernel)) {
    for_text.add(original_usage(kernel, *instance).written);
    for_text.add(original_usage(kernel, *instance).running);
  }
  for (const Instance* instance : instances_by_types(kernel)) {
    Allowance for_instance(kernel, options);
    for_instance.add(original_usage(kernel, *instance).running);
    const auto usage_with = [&](const Config& config) {
      return usage_of(variant_program(kernel, *instance, variant, config), subject);
    };
    const CodeUsage usage = usage_with(default_config(variant));
    for (const auto& use :
         {for_text.first_refused(usage.written), for_instance.first_refused(usage.running)}) {
      if (use) {
        return use;
      }
    }
    // Another configuration could make this instance run text that is meant for others.
    auto doubt = variant.tunables.empty() ? std::nullopt : for_instance.first_refused(usage.written);
    const std::vector<Config> configs = all_configs(variant);
    if (doubt && configs.empty()) {
      return doubt;
    }
    for (std::size_t i = 1; doubt && i < configs.size(); ++i) {
      if (auto use = for_instance.first_refused(usage_with(configs[i]).running)) {
        return use;
      }
    }
  }
  return std::nullopt;
}

std::string message_of(const Use& use) {
  return fmt::format("variant.cu:{}: {}\n  {}", std::max(use.line, 1), use.what, use.advice);
}

}  // namespace

std::optional<std::string> broken_rule(const Kernel& kernel, const Variant& variant,
                                       const RuleOptions& options) {
  check_fit(kernel, variant);
  if (const auto use = forbidden_directive(kernel, variant)) {
    return message_of(*use);
  }
  const std::vector<Variant> branches = branches_of(kernel, variant, branch_limit);
  if (branches.empty()) {
    return message_of({.what = fmt::format("its #if branches combine in more than {} ways, too many to check",
                                           branch_limit),
                       .advice = "use fewer, or `if constexpr`"});
  }
  for (const Variant& branch : branches) {
    if (const auto use = refused_use(kernel, branch, options)) {
      return message_of(*use);
    }
  }
  return std::nullopt;
}

Restrictions restrictions_of(const Kernel& kernel, const Instance& instance, const Variant& variant,
                             const Config& config) {
  return {original_usage(kernel, instance).pointers,
          usage_of(variant_program(kernel, instance, variant, config), {.is_variant = true}).pointers};
}

}  // namespace kernhone
