#include "devices/cuda/anchors.hpp"
#include "devices/hip/gpu.hpp"
#include "mep/harness/platform.hpp"

namespace kernhone {

std::unique_ptr<Device> open_device() { return open_amd_gpu(); }

Binary binary_at(const std::string& stem) {
  Binary binary{.ok = true, .image = contents_of(stem + ".co")};
  read_anchors(contents_of(stem + ".s"), binary);
  return binary;
}

}  // namespace kernhone
