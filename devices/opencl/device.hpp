#pragma once

#include "devices/device.hpp"
#include "devices/opencl/context.hpp"

namespace kernhone {

class OpenClModule : public Module {
 public:
  OpenClModule(const OpenClContext& context, const Binary& binary);

  Span global(std::size_t /*index*/) const override { return {}; }
  Resources resources(std::size_t entry) const override { return resources_.at(entry); }
  cl_kernel kernel(std::size_t entry) const { return kernels_.at(entry).get(); }
  // An OpenClArgument for each parameter.
  const std::string& kinds(std::size_t entry) const { return kinds_.at(entry); }

 private:
  OpenClOwner<cl_program> program_;
  std::vector<OpenClOwner<cl_kernel>> kernels_;
  std::vector<std::string> kinds_;
  std::vector<Resources> resources_;
};

DeviceInfo describe_opencl_device(cl_device_id device);

// The chosen_opencl_device().
std::unique_ptr<Device> open_opencl_device();

}  // namespace kernhone
