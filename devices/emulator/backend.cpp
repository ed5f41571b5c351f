#include "devices/emulator/backend.hpp"

#include <cstring>

#include "devices/emulator/compile.hpp"
#include "devices/emulator/execute.hpp"
#include "devices/emulator/module.hpp"
#include "devices/emulator/sandbox.hpp"

namespace kernhone {
namespace emulator {
namespace {

class HostMemory final : public Memory {
 public:
  Address address() const override { return start; }

  Address start = 0;
  std::vector<Mapping> mappings;
};

// Device memory is the process's own, so an Address is a pointer.
class Emulator final : public Device {
 public:
  explicit Emulator(const Gpu& gpu) : gpu_(gpu), info_(info_of(gpu)) {}

  const DeviceInfo& info() const override { return info_; }
  bool observes() const override { return true; }

  std::unique_ptr<Module> load(const Binary& binary) override {
    return std::make_unique<SharedObject>(binary);
  }

  std::unique_ptr<Memory> allocate(std::size_t size) override {
    auto memory = std::make_unique<HostMemory>();
    memory->start = memory->mappings.emplace_back(size).span().address;
    return memory;
  }

  std::unique_ptr<Memory> map(std::span<const Span> spans) override {
    auto memory = std::make_unique<HostMemory>();
    memory->start = spans.empty() ? 0 : spans[0].address;
    const Address page = page_size();
    Address mapped = 0;
    for (const Span& span : spans) {
      const Address first = std::max(span.address / page * page, mapped);
      mapped = std::max((span.end() + page - 1) / page * page, first);
      if (first == mapped) {
        continue;
      }
      std::optional<Mapping> mapping = Mapping::at({first, mapped - first});
      if (!mapping) {
        return nullptr;
      }
      memory->mappings.push_back(std::move(*mapping));
    }
    return memory;
  }

  void write(Address to, const void* from, std::size_t size) override {
    std::memcpy(pointer_to(to), from, size);
  }
  void read(void* to, Address from, std::size_t size) override { std::memcpy(to, pointer_to(from), size); }
  void copy(Address to, Address from, std::size_t size) override {
    std::memmove(pointer_to(to), pointer_to(from), size);
  }
  void fill(Address to, std::uint8_t byte, std::size_t size) override {
    std::memset(pointer_to(to), byte, size);
  }
  bool equal(Address a, Address b, std::size_t size) override {
    return std::memcmp(pointer_to(a), pointer_to(b), size) == 0;
  }

  Execution run(std::span<const Launch> launches, const RunOptions& options) override {
    return execute(launches, options, gpu_, threads_);
  }
  double idle_seconds() override { return launch_time; }

 private:
  const Gpu& gpu_;
  DeviceInfo info_;
  Threads threads_;
};

std::unique_ptr<Device> open(const DeviceOptions& options) {
  return std::make_unique<Emulator>(gpu_named(options.target_gpu));
}

}  // namespace
}  // namespace emulator

Backend emulator_backend() {
  return {.name = "emulator",
          .languages = {Language::cuda, Language::hip, Language::opencl},
          .obstacle = emulator::compiler_obstacle,
          .compile = emulator::compile,
          .open = emulator::open,
          .confine = emulator::confine};
}

}  // namespace kernhone
