#pragma once

#include <functional>
#include <memory>
#include <string>

#include "llm/model.hpp"

namespace kernhone {

// A Model that calls `answer` on several threads, and starts no more requests once it has thrown.
std::unique_ptr<Model> concurrent_model(std::function<Reply(const Request&)> answer, std::size_t concurrency);

// The system text and the prompt, for a model that takes a single text.
std::string whole_prompt(const Request& request);

// `name` is what follows the provider's prefix in the spec.
std::unique_ptr<Model> make_anthropic(const std::string& name, const ModelOptions& options);
std::unique_ptr<Model> make_command(const std::string& name, const ModelOptions& options);
std::unique_ptr<Model> make_folder(const std::string& name, const ModelOptions& options);
std::unique_ptr<Model> make_openai(const std::string& name, const ModelOptions& options);

}  // namespace kernhone
