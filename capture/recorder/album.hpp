#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "capture/messages.hpp"

// Device memory on its way to snapshots. It passes in parts, so a block of any size needs little host memory.
namespace kernhone::recording {

// The name of a block's snapshot, from the digest of its bytes. `look` sees each part, which starts at a
// multiple of 8.
std::string scan(const Block& block, const std::function<void(std::string_view)>& look = {});

// Compresses each block whose snapshot, in `name`, is not yet in the folder. Throws Error, and writes none,
// if the folder would then hold more than `room` bytes.
void keep(const std::filesystem::path& folder, std::span<Block> blocks, std::string Block::* name,
          std::uint64_t room);

// No reader sees the file before it is whole.
void write_whole(const std::filesystem::path& file, std::string_view bytes);

}  // namespace kernhone::recording
