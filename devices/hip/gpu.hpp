#pragma once

#include "devices/device.hpp"

namespace kernhone {

// On the current device.
class AmdModule : public Module {
 public:
  explicit AmdModule(const Binary& binary);
  ~AmdModule() override;

  Span global(std::size_t index) const override { return globals_.at(index); }
  Resources resources(std::size_t entry) const override {
    return entry < resources_.size() ? resources_[entry] : Resources();
  }
  void* entry(std::size_t index) const { return entries_.at(index); }

 private:
  void* module_ = nullptr;
  std::vector<void*> entries_;
  std::vector<Span> globals_;
  std::vector<Resources> resources_;
};

DeviceInfo describe_amd_gpu(int gpu);

// The first AMD GPU that the process can see.
std::unique_ptr<Device> open_amd_gpu();

}  // namespace kernhone
