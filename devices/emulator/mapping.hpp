#pragma once

#include <optional>
#include <utility>

#include "devices/device.hpp"

namespace kernhone::emulator {

// Zeroed pages that cost nothing until they are touched.
class Mapping {
 public:
  Mapping() = default;
  // Throws Error.
  explicit Mapping(std::size_t size);
  // The pages must be whole. Nothing if any is taken.
  static std::optional<Mapping> at(Span pages);

  Mapping(Mapping&& other) noexcept : span_(std::exchange(other.span_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(span_, other.span_);
    return *this;
  }
  ~Mapping();

  const Span& span() const { return span_; }

 private:
  Span span_;
};

std::size_t page_size();

template <class T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);
}

}  // namespace kernhone::emulator
