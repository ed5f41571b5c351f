#pragma once

#include "devices/device.hpp"

struct CUmod_st;
struct CUfunc_st;

namespace kernhone {

// In the current context.
class GpuModule : public Module {
 public:
  explicit GpuModule(const Binary& binary);
  ~GpuModule() override;

  Span global(std::size_t index) const override { return globals_.at(index); }
  Resources resources(std::size_t entry) const override {
    return entry < resources_.size() ? resources_[entry] : Resources();
  }
  CUfunc_st* entry(std::size_t index) const { return entries_.at(index); }

 private:
  CUmod_st* module_ = nullptr;
  std::vector<CUfunc_st*> entries_;
  std::vector<Span> globals_;
  std::vector<Resources> resources_;
};

DeviceInfo describe_gpu(int gpu);

// The first visible NVIDIA GPU. Throws Error if there is none.
std::unique_ptr<Device> open_gpu();

}  // namespace kernhone
