#include "support/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cinttypes>
#include <cstdio>

namespace kernhone {

namespace {

std::string text_of(const XXH128_hash_t& hash) {
  std::array<char, 33> text{};
  std::snprintf(text.data(), text.size(), "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return text.data();
}

}  // namespace

std::string digest(std::string_view bytes) { return text_of(XXH3_128bits(bytes.data(), bytes.size())); }

std::string digest_of_parts(const std::function<std::string_view()>& next) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string_view part = next(); !part.empty(); part = next()) {
    XXH3_128bits_update(&state, part.data(), part.size());
  }
  return text_of(XXH3_128bits_digest(&state));
}

}  // namespace kernhone
