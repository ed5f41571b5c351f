#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

inline constexpr std::string_view compressed_ending = ".zst";

// One Zstandard frame. Frames that follow each other expand to their parts, joined.
std::string compress(std::string_view bytes);

// At most the first `size` bytes of what the frames hold. Throws InputError if they are damaged.
std::vector<std::uint8_t> expand(std::istream& frames, std::size_t size);

}  // namespace kernhone
