#include "llm/model.hpp"

#include <fmt/core.h>

#include <vector>

#include "llm/providers.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Provider {
  std::string_view prefix;
  // What must follow the prefix, or "" if nothing may.
  std::string_view argument;
  std::unique_ptr<Model> (*make)(const std::string& name, const ModelOptions& options) = nullptr;
};

constexpr Provider providers[] = {
    {.prefix = "openai/", .argument = "NAME", .make = make_openai},
    {.prefix = "anthropic/", .argument = "NAME", .make = make_anthropic},
    {.prefix = "command:", .argument = "CMD", .make = make_command},
    {.prefix = "folder", .make = make_folder},
    {.prefix = "none"},
};

}  // namespace

std::string whole_prompt(const Request& request) {
  return fmt::format("{}{}{}\n", trim(request.system), request.system.empty() ? "" : "\n\n",
                     trim(request.prompt));
}

std::unique_ptr<Model> make_model(std::string_view spec, const ModelOptions& options) {
  std::vector<std::string> forms;
  for (const Provider& provider : providers) {
    forms.push_back(fmt::format("{}{}", provider.prefix, provider.argument));
    if (!spec.starts_with(provider.prefix)) {
      continue;
    }
    const std::string name(trim(spec.substr(provider.prefix.size())));
    if (name.empty() == provider.argument.empty()) {
      return provider.make != nullptr ? provider.make(name, options) : nullptr;
    }
  }
  throw InputError(fmt::format("--model: '{}' names no model\n  give one of {}", spec, join(forms, ", ")));
}

}  // namespace kernhone
