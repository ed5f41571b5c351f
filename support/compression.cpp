#include "support/compression.hpp"

#include <memory>

#include "support/error.hpp"

// An MEP is built from this file too. Its machine has the library, which GCC needs, but seldom zstd.h.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
struct ZSTD_Buffer {
  void* bytes;
  std::size_t size;
  std::size_t position;
};
std::size_t ZSTD_compressBound(std::size_t size);
std::size_t ZSTD_compress(void* to, std::size_t room, const void* from, std::size_t size, int level);
void* ZSTD_createDStream();
std::size_t ZSTD_freeDStream(void* stream);
std::size_t ZSTD_decompressStream(void* stream, ZSTD_Buffer* to, ZSTD_Buffer* from);
unsigned ZSTD_isError(std::size_t result);
const char* ZSTD_getErrorName(std::size_t result);
}
// NOLINTEND(readability-identifier-naming)

namespace kernhone {

std::string compress(std::string_view bytes) {
  // Levels from 1 up code single bytes too, which saves little of floating-point data and slows every read.
  constexpr int level = -1;
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0) {
    throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  }
  frame.resize(size);
  return frame;
}

std::vector<std::uint8_t> expand(std::istream& frames, std::size_t size) {
  const std::unique_ptr<void, decltype(&ZSTD_freeDStream)> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  std::vector<std::uint8_t> bytes(size);
  std::vector<char> part(std::size_t{1} << 20);
  ZSTD_Buffer to{bytes.data(), size, 0};
  ZSTD_Buffer from{part.data(), 0, 0};
  std::size_t wanted = 0;
  while (to.position < size) {
    if (from.position == from.size) {
      frames.read(part.data(), static_cast<std::streamsize>(part.size()));
      from = {part.data(), static_cast<std::size_t>(frames.gcount()), 0};
    }
    if (from.size == 0) {
      if (wanted > 0) {
        throw InputError("it is cut short");
      }
      break;
    }
    wanted = ZSTD_decompressStream(stream.get(), &to, &from);
    if (ZSTD_isError(wanted) != 0) {
      throw InputError(ZSTD_getErrorName(wanted));
    }
  }
  bytes.resize(to.position);
  return bytes;
}

}  // namespace kernhone
