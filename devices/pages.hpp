#pragma once

#include "devices/device.hpp"

namespace kernhone {

// The whole steps that spans in rising order lie in, with neighbours joined.
inline std::vector<Span> rounded_out(std::span<const Span> spans, std::size_t step) {
  std::vector<Span> merged;
  for (const Span& span : spans) {
    const Address begin = span.address / step * step;
    const Address end = (span.end() + step - 1) / step * step;
    if (merged.empty() || merged.back().end() < begin) {
      merged.push_back({begin, 0});
    }
    merged.back().size = end - merged.back().address;
  }
  return merged;
}

}  // namespace kernhone
