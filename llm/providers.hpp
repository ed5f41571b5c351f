#pragma once

#include <memory>
#include <string>

#include "llm/model.hpp"

namespace kernhone {

// The most bytes of text that any provider passes on. A longer reply has run away, and counts as truncated.
constexpr std::size_t reply_limit = std::size_t{1} << 20;

// The system text and the prompt, for a model that takes a single text.
std::string whole_prompt(const Request& request);

// `name` is what follows the provider's prefix in the spec.
std::unique_ptr<Model> make_anthropic(const std::string& name, const ModelOptions& options);
std::unique_ptr<Model> make_command(const std::string& name, const ModelOptions& options);
std::unique_ptr<Model> make_folder(const std::string& name, const ModelOptions& options);
std::unique_ptr<Model> make_openai(const std::string& name, const ModelOptions& options);

}  // namespace kernhone
