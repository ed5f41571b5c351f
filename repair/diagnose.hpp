#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kernel/kernel.hpp"
#include "kernel/trial.hpp"

namespace kernhone {

// For a model, in Markdown without headings: what went wrong, the variant's lines concerned, and what to
// check for this kind of failure. "" for a Trial that passed.
std::string diagnose(const Kernel& kernel, std::string_view variant, const Trial& trial);

// A Markdown code block that the text cannot end.
std::string fenced(std::string_view text, std::string_view language = "");

// Whether `trial` failed in the same way as one of the `earlier`, whatever the lines and values.
bool repeats_failure(const Trial& trial, std::span<const Trial> earlier);

}  // namespace kernhone
