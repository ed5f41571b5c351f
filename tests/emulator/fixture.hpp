#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "devices/emulator/backend.hpp"

namespace kernhone {

// A kernel's source, compiled and loaded, with the buffers that it is given. Its kernel is `k` unless others
// are named.
class Bench {
 public:
  using Purpose = RunOptions::Purpose;

  explicit Bench(const std::string& source, std::vector<std::string> entries = {"k"},
                 std::vector<std::string> globals = {}, Flags flags = {});

  // With a red zone on each side.
  Address reserve(const std::string& name, std::size_t bytes, bool initialised = true);

  template <class T>
  Address buffer(const std::string& name, const std::vector<T>& values) {
    const Address address = reserve(name, values.size() * sizeof(T));
    device->write(address, values.data(), values.size() * sizeof(T));
    return address;
  }

  template <class T>
  std::vector<T> values(Address address, std::size_t count) const {
    std::vector<T> result(count);
    device->read(result.data(), address, count * sizeof(T));
    return result;
  }

  template <class... Arguments>
  Launch launch(std::size_t entry, Geometry geometry, const Arguments&... arguments) const {
    [[maybe_unused]] const auto bytes_of = [](const auto& value) {
      Bytes bytes(sizeof value);
      std::memcpy(bytes.data(), &value, sizeof value);
      return bytes;
    };
    return {module.get(), entry, geometry, {bytes_of(arguments)...}};
  }

  Execution run(Purpose purpose, const std::vector<Launch>& launches) const;

  template <class... Arguments>
  Execution run(Purpose purpose, Geometry geometry, const Arguments&... arguments) const {
    return run(purpose, {launch(0, geometry, arguments...)});
  }

  std::unique_ptr<Device> device;
  std::unique_ptr<Module> module;

 private:
  std::vector<std::unique_ptr<Memory>> memory_;
  std::vector<Buffer> buffers_;
};

Binary compiled(const std::string& source, std::vector<std::string> entries = {"k"},
                std::vector<std::string> globals = {}, Flags flags = {});

// The messages of all findings and then any other failure, a line each.
std::string complaints(const Execution& execution);

// The source of a kernel whose body, from line 1, sees `int* out`, `t` for threadIdx.x and `b` for
// blockIdx.x.
std::string kernel_around(const std::string& body, const std::string& before = "");

}  // namespace kernhone
