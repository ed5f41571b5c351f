#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::vector<std::string> lines_of(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
std::string lower_case(std::string_view text);

// Without a byte-order mark, and with LF line ends.
std::string clean_text(std::string_view text);

std::string indent(std::string_view text, std::string_view prefix);
std::string first_lines(std::string_view text, std::size_t count);
std::string last_lines(std::string_view text, std::size_t count);

// The line, from 1, on which the byte at `offset` stands.
int line_at(std::string_view text, std::size_t offset);

// The candidate with the smallest edit distance, or "" if there is none.
std::string closest(std::string_view word, const std::vector<std::string>& candidates);

// One word for a POSIX shell, quoted only if it has to be.
std::string shell_word(std::string_view word);
std::string shell_line(const std::vector<std::string>& words);

// "1.25 ms", "64.0 MiB", "3 kernels".
std::string duration_text(double seconds);
std::string size_text(std::uintmax_t bytes);
std::string count_text(std::size_t count, std::string_view noun);

}  // namespace kernhone
