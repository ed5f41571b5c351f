#pragma once

#include <span>
#include <string_view>

namespace kernhone {

// A text file compiled into the program by CMake's kernhone_embed.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

using EmbeddedFiles = std::span<const EmbeddedFile>;

std::string_view embedded_text(EmbeddedFiles files, std::string_view path);

}  // namespace kernhone
