#pragma once

#include <deque>
#include <span>
#include <string>

#include "patterns/store.hpp"
#include "record/state.hpp"

// The parts of a prompt that tell what has been learnt, in Markdown.
namespace kernhone {

// A line for each of the fastest and of the latest.
std::string tried_text(const std::deque<Attempt>& attempts);

// Its speed, what each tunable's values gave, its bottleneck and its code.
std::string parent_text(const Attempt& parent);

// A line for each, and the code of one of those that have any, chosen by `turn`.
std::string lessons_text(std::span<const Recalled> lessons, std::size_t turn);

// Its limit, then its facts.
std::string bottleneck_text(const std::optional<Bottleneck>& bottleneck);

std::string bullets(const std::vector<std::string>& items);

}  // namespace kernhone
