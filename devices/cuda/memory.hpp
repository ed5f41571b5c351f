#pragma once

#include "devices/device.hpp"

namespace kernhone {

// Device::allocate, allocate_on_host and map, in the current context.
std::unique_ptr<Memory> allocate_on_gpu(std::size_t size);
std::unique_ptr<Memory> allocate_pinned(std::size_t size);
std::unique_ptr<Memory> map_on_gpu(int gpu, std::span<const Span> spans);

}  // namespace kernhone
