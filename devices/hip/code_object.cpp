#include "devices/hip/code_object.hpp"

#include <cstring>

#include "support/json.hpp"

namespace kernhone {

std::map<std::string, Resources> kernels_in_code_object(std::string_view image) {
  // An ELF note's size comes before its type, NT_AMDGPU_METADATA, and its owner.
  constexpr std::string_view mark("\x20\0\0\0AMDGPU\0\0", 12);
  constexpr int register_bytes = 4;
  const std::size_t at = image.find(mark);
  std::uint32_t size = 0;
  if (at == image.npos || at < sizeof size) {
    return {};
  }
  std::memcpy(&size, image.data() + at - sizeof size, sizeof size);
  const Json report = Json::from_msgpack(image.substr(at + mark.size(), size), true, false);
  std::map<std::string, Resources> kernels;
  for (const Json& kernel :
       report.is_object() ? report.value("amdhsa.kernels", Json::array()) : Json::array()) {
    kernels[kernel.value(".name", "")] = {
        .registers = kernel.value(".vgpr_count", 0),
        .spilled_bytes = register_bytes * kernel.value(".vgpr_spill_count", 0),
        .static_shared = kernel.value(".group_segment_fixed_size", 0U)};
  }
  return kernels;
}

}  // namespace kernhone
