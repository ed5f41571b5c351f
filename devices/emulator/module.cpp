#include "devices/emulator/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <numeric>

#include "support/error.hpp"

namespace kernhone::emulator {

SharedObject::Descriptor::~Descriptor() { close(number); }

SharedObject::SharedObject(const Binary& binary)
    : file_{memfd_create("kernel", MFD_CLOEXEC)}, library_(nullptr, dlclose) {
  const auto size = static_cast<ssize_t>(binary.image.size());
  if (file_.number < 0 || write(file_.number, binary.image.data(), size) != size) {
    throw Error(fmt::format("the emulator cannot hold a kernel in memory: {}", std::strerror(errno)));
  }
  library_.reset(dlopen(fmt::format("/proc/self/fd/{}", file_.number).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!library_) {
    throw Error(fmt::format("the emulator cannot load a kernel: {}", dlerror()));
  }
  image_ = static_cast<const Image*>(dlsym(library_.get(), image_symbol));
  if (image_ == nullptr || image_->format != image_format) {
    throw Error("the emulator cannot load a kernel that another release of kernhone compiled");
  }
}

Span SharedObject::global(std::size_t index) const {
  const Variable& variable = image_->variables.all()[image_->globals.all()[index]];
  return {variable.address, variable.size};
}

Resources SharedObject::resources(std::size_t entry) const {
  const Entry& kernel = image_->entries.all()[entry];
  const std::span<const std::uint64_t> sizes = kernel.shared_sizes.all();
  return {.registers = static_cast<int>(kernel.registers),
          .static_shared = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0})};
}

}  // namespace kernhone::emulator
