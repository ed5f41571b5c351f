#include "tests/emulator/fixture.hpp"

#include "support/error.hpp"

namespace kernhone {

Bench::Bench(const std::string& source, std::vector<std::string> entries, std::vector<std::string> globals,
             Flags flags)
    : device(emulator_backend().open({})) {
  const Binary binary = compiled(source, std::move(entries), std::move(globals), std::move(flags));
  if (!binary.ok) {
    throw Error(binary.log);
  }
  module = device->load(binary);
}

Address Bench::reserve(const std::string& name, std::size_t bytes, bool initialised) {
  constexpr std::size_t red_zone = 4096;
  const Address address = memory_.emplace_back(device->allocate(bytes + 2 * red_zone))->address() + red_zone;
  buffers_.push_back({name, {address, bytes}, initialised});
  return address;
}

Execution Bench::run(Purpose purpose, const std::vector<Launch>& launches) const {
  return device->run(launches, {.purpose = purpose, .buffers = buffers_, .cold = true});
}

Binary compiled(const std::string& source, std::vector<std::string> entries, std::vector<std::string> globals,
                Flags flags) {
  const Backend backend = emulator_backend();
  const Program program{"#line 1 \"variant.cu\"\n" + source, std::move(entries), std::move(globals),
                        std::move(flags)};
  return backend.compile(program, backend.open({})->info(), Compiler::quickest);
}

std::string complaints(const Execution& execution) {
  std::string text;
  for (const Finding& finding : execution.findings) {
    text += finding.message + "\n";
  }
  return text.find(execution.detail) == std::string::npos ? text + execution.detail + "\n" : text;
}

std::string kernel_around(const std::string& body, const std::string& before) {
  return before + "\n__global__ void k(int* out) {\nconst int t = threadIdx.x, b = blockIdx.x;\n#line 1\n" +
         body + "\n}\n";
}

}  // namespace kernhone
