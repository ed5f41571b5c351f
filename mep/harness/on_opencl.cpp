#include "devices/opencl/compile.hpp"
#include "devices/opencl/device.hpp"
#include "mep/harness/platform.hpp"
#include "support/error.hpp"

namespace kernhone {

std::unique_ptr<Device> open_device() { return open_opencl_device(); }

// The file's first line is the kernel's name and its build options.
Binary binary_at(const std::string& stem) {
  const std::string text = contents_of(stem + ".cl");
  const std::size_t options = text.find_first_of(" \n");
  const std::size_t source = text.find('\n');
  Binary binary = compile_opencl(OpenClContext(), text.substr(source + 1),
                                 text.substr(options, source - options), {text.substr(0, options)});
  if (!binary.ok) {
    throw Error(binary.log);
  }
  return binary;
}

}  // namespace kernhone
