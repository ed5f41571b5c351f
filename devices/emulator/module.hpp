#pragma once

#include <memory>

#include "devices/device.hpp"
#include "devices/emulator/image.hpp"

namespace kernhone::emulator {

// A shared object, loaded from memory. Each has variables of its own.
class SharedObject final : public Module {
 public:
  explicit SharedObject(const Binary& binary);

  Span global(std::size_t index) const override;
  Resources resources(std::size_t entry) const override;
  const Image& image() const { return *image_; }

 private:
  // The loader knows a library by its path, so the descriptor stays taken for as long as it is loaded.
  struct Descriptor {
    int number = -1;
    ~Descriptor();
  };

  Descriptor file_;
  std::unique_ptr<void, int (*)(void*)> library_;
  const Image* image_ = nullptr;
};

}  // namespace kernhone::emulator
