#include "devices/cuda/anchors.hpp"
#include "devices/cuda/gpu.hpp"
#include "mep/harness/platform.hpp"

namespace kernhone {

std::unique_ptr<Device> open_device() { return open_gpu(); }

Binary binary_at(const std::string& stem) {
  Binary binary{.ok = true, .image = contents_of(stem + ".cubin")};
  read_anchors(contents_of(stem + ".ptx"), binary);
  return binary;
}

}  // namespace kernhone
