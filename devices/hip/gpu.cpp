#include "devices/hip/gpu.hpp"

#include <algorithm>
#include <cstring>

#include "devices/pages.hpp"
#include "kernel/hip_library.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

using hip::runtime;

constexpr std::size_t page_size = std::size_t{2} << 20;
constexpr std::size_t compared_at_once = std::size_t{16} << 20;
// Before it, the structures of mapped memory had another layout.
constexpr int mapping_version = 60'000'000;

// NOLINTNEXTLINE(performance-no-int-to-ptr): device memory has the host's kind of address
void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

class Allocated : public Memory {
 public:
  explicit Allocated(std::size_t size) {
    runtime().check(runtime().hipMalloc(&start_, std::max<std::size_t>(size, 1)), "allocate memory");
  }
  ~Allocated() override { runtime().hipFree(start_); }

  Address address() const override { return reinterpret_cast<Address>(start_); }

 private:
  void* start_ = nullptr;
};

class Mapped : public Memory {
 public:
  ~Mapped() override {
    for (const Span& span : spans_) {
      runtime().hipMemUnmap(pointer_to(span.address), span.size);
      runtime().hipMemAddressFree(pointer_to(span.address), span.size);
    }
  }

  // Returns whether the address was free.
  bool add(const Span& span) {
    const hip::Runtime& hip = runtime();
    void* given = nullptr;
    if (hip.hipMemAddressReserve(&given, span.size, 0, pointer_to(span.address), 0) != 0) {
      return false;
    }
    spans_.push_back({reinterpret_cast<Address>(given), span.size});
    const hip::AllocationProperties kind;
    hip::Handle pages = nullptr;
    hip.check(hip.hipMemCreate(&pages, span.size, &kind, 0), "allocate memory");
    const hip::Status status = hip.hipMemMap(given, span.size, 0, pages, 0);
    hip.hipMemRelease(pages);
    hip.check(status, "map memory");
    const hip::Access access;
    hip.check(hip.hipMemSetAccess(given, span.size, &access, 1), "map memory");
    return spans_.back().address == span.address;
  }

  Address address() const override { return spans_.at(0).address; }

 private:
  std::vector<Span> spans_;
};

// hipDeviceProp_t changes from release to release, but always holds this name, after the device's own.
std::string target_of(int gpu) {
  constexpr std::size_t name_size = 256;
  std::string properties(8192, '\0');
  runtime().check(runtime().hipGetDeviceProperties(properties.data(), gpu), "describe the GPU");
  const std::size_t at = properties.find("gfx", name_size);
  if (at == properties.npos) {
    throw Error("HIP does not name the GPU's architecture");
  }
  return properties.substr(at, properties.find_first_of(std::string(":\0", 2), at) - at);
}

class AmdGpu : public Device {
 public:
  AmdGpu() : info_(describe_amd_gpu(0)) {
    hip_.check(hip_.hipEventCreate(&began_), "make an event");
    hip_.check(hip_.hipEventCreate(&ended_), "make an event");
  }

  const DeviceInfo& info() const override { return info_; }
  bool observes() const override { return false; }
  std::unique_ptr<Module> load(const Binary& binary) override { return std::make_unique<AmdModule>(binary); }
  std::unique_ptr<Memory> allocate(std::size_t size) override { return std::make_unique<Allocated>(size); }

  std::unique_ptr<Memory> map(std::span<const Span> spans) override {
    if (int version = 0; hip_.hipRuntimeGetVersion(&version) != 0 || version < mapping_version) {
      throw Error("memory that holds pointers can be replayed only with ROCm 6 or later");
    }
    auto memory = std::make_unique<Mapped>();
    const auto add = [&](const Span& span) { return memory->add(span); };
    return std::ranges::all_of(rounded_out(spans, page_size), add) ? std::move(memory) : nullptr;
  }

  void write(Address to, const void* from, std::size_t size) override {
    finish(hip_.hipMemcpy(pointer_to(to), from, size, hip::copy_by_address));
  }
  void read(void* to, Address from, std::size_t size) override {
    finish(hip_.hipMemcpy(to, pointer_to(from), size, hip::copy_by_address));
  }
  void copy(Address to, Address from, std::size_t size) override { write(to, pointer_to(from), size); }
  void fill(Address to, std::uint8_t byte, std::size_t size) override {
    finish(hip_.hipMemset(pointer_to(to), byte, size));
  }

  bool equal(Address a, Address b, std::size_t size) override {
    Bytes of_a;
    Bytes of_b;
    for (std::size_t done = 0; done < size && of_a == of_b; done += of_a.size()) {
      of_a.resize(std::min(size - done, compared_at_once));
      of_b.resize(of_a.size());
      read(of_a.data(), a + done, of_a.size());
      read(of_b.data(), b + done, of_b.size());
    }
    return of_a == of_b;
  }

  Execution run(std::span<const Launch> launches, const RunOptions& options) override {
    if (options.cold) {
      ballast_ = ballast_ ? std::move(ballast_) : allocate(2 * info_.l2);
      copy(ballast_->address(), ballast_->address() + info_.l2, info_.l2);
    }
    if (!launches.empty() && launches[0].geometry.cooperative &&
        hip_.hipModuleLaunchCooperativeKernel == nullptr) {
      return {.status = Execution::Status::unsupported,
              .detail = "this ROCm is too old for a cooperative launch"};
    }
    hip_.hipEventRecord(began_, nullptr);
    hip::Status started = 0;
    for (std::size_t i = 0; i < launches.size() && started == 0; ++i) {
      started = start(launches[i]);
    }
    hip_.hipEventRecord(ended_, nullptr);
    if (const hip::Status ended = hip_.hipDeviceSynchronize(); ended != 0) {
      return {.status = Execution::Status::fault, .detail = hip_.hipGetErrorString(ended)};
    }
    if (started != 0) {
      return {.status = Execution::Status::bad_launch, .detail = hip_.hipGetErrorString(started)};
    }
    float milliseconds = 0;
    hip_.check(hip_.hipEventElapsedTime(&milliseconds, began_, ended_), "read a timer");
    return {.seconds = milliseconds / 1e3};
  }

 private:
  void finish(hip::Status status) const {
    hip_.check(status, "copy memory");
    hip_.check(hip_.hipDeviceSynchronize(), "copy memory");
  }

  hip::Status start(const Launch& launch) const {
    std::vector<void*> arguments(launch.arguments.size());
    std::ranges::transform(launch.arguments, arguments.begin(),
                           [](const Bytes& bytes) { return const_cast<std::uint8_t*>(bytes.data()); });
    hip::Handle function = static_cast<const AmdModule*>(launch.module)->entry(launch.entry);
    const auto& [grid, block, shared, cooperative] = launch.geometry;
    return cooperative
               ? hip_.hipModuleLaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                                       block.z, shared, nullptr, arguments.data())
               : hip_.hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                            shared, nullptr, arguments.data(), nullptr);
  }

  const hip::Runtime& hip_ = runtime();
  DeviceInfo info_;
  hip::Handle began_ = nullptr;
  hip::Handle ended_ = nullptr;
  std::unique_ptr<Memory> ballast_;
};

}  // namespace

AmdModule::AmdModule(const Binary& binary) : resources_(binary.resources) {
  const hip::Runtime& hip = runtime();
  hip.check(hip.hipModuleLoadData(&module_, binary.image.data()), "load compiled code");
  for (const std::string& symbol : binary.entries) {
    hip.check(hip.hipModuleGetFunction(&entries_.emplace_back(), module_, symbol.c_str()), "find a kernel");
  }
  for (const std::string& symbol : binary.globals) {
    void* address = nullptr;
    std::size_t size = 0;
    const bool found = hip.hipModuleGetGlobal(&address, &size, module_, symbol.c_str()) == 0;
    globals_.push_back(found ? Span{reinterpret_cast<Address>(address), size} : Span{});
  }
}

AmdModule::~AmdModule() { runtime().hipModuleUnload(module_); }

DeviceInfo describe_amd_gpu(int gpu) {
  const hip::Runtime& hip = runtime();
  const auto attribute = [&](hip::Attribute which) {
    int value = 0;
    hip.hipDeviceGetAttribute(&value, which, gpu);
    return value;
  };
  std::array<char, 256> name{};
  hip.hipDeviceGetName(name.data(), name.size() - 1, gpu);
  const std::string target = target_of(gpu);
  DeviceInfo info{.backend = "hip",
                  .name = name[0] != '\0' ? name.data() : target,
                  .arch = amd_arch(target),
                  .sms = attribute(hip::multiprocessors),
                  .warp = attribute(hip::warp_size),
                  .max_threads = attribute(hip::threads_in_block),
                  .shared = static_cast<std::size_t>(attribute(hip::shared_in_block)),
                  .l2 = static_cast<std::size_t>(std::max(attribute(hip::l2_size), 4 << 20)),
                  .bandwidth = 2e3 * attribute(hip::memory_clock_rate) * attribute(hip::memory_bus_width) / 8,
                  .clock = 1e3 * attribute(hip::clock_rate),
                  .amd_target = target};
  hip.hipDeviceTotalMem(&info.memory, gpu);
  return info;
}

std::unique_ptr<Device> open_amd_gpu() { return std::make_unique<AmdGpu>(); }

}  // namespace kernhone
