#include "devices/cuda/memory.hpp"

#include <algorithm>

#include "devices/pages.hpp"
#include "kernel/cuda_driver.hpp"

namespace kernhone {
namespace {

// The driver honours a wish for an address only in steps of this size.
constexpr std::size_t reservation_step = std::size_t{32} << 20;
constexpr std::size_t page_size = std::size_t{2} << 20;

class Allocated : public Memory {
 public:
  explicit Allocated(std::size_t size) {
    driver().check(driver().cuMemAlloc(&address_, std::max<std::size_t>(size, 1)), "allocate memory");
  }
  ~Allocated() override { driver().cuMemFree(address_); }

  Address address() const override { return address_; }

 private:
  CUdeviceptr address_ = 0;
};

class Pinned : public Memory {
 public:
  explicit Pinned(std::size_t size) {
    driver().check(
        driver().cuMemHostAlloc(&bytes_, std::max<std::size_t>(size, 1), CU_MEMHOSTALLOC_DEVICEMAP),
        "pin memory");
  }
  ~Pinned() override { driver().cuMemFreeHost(bytes_); }

  Address address() const override { return reinterpret_cast<Address>(bytes_); }

 private:
  void* bytes_ = nullptr;
};

class Mapped : public Memory {
 public:
  ~Mapped() override {
    for (const Span& span : mapped_) {
      driver().cuMemUnmap(span.address, span.size);
    }
    for (const Span& span : reserved_) {
      driver().cuMemAddressFree(span.address, span.size);
    }
  }

  bool reserve(const Span& span) {
    CUdeviceptr given = 0;
    if (driver().cuMemAddressReserve(&given, span.size, 0, span.address, 0) == CUDA_SUCCESS) {
      reserved_.push_back({given, span.size});
    }
    return given == span.address;
  }

  void back(int gpu, const Span& span) {
    const Driver& cuda = driver();
    CUmemAllocationProp kind{};
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    kind.location.id = gpu;
    CUmemGenericAllocationHandle pages = 0;
    cuda.check(cuda.cuMemCreate(&pages, span.size, &kind, 0), "allocate memory");
    const CUresult result = cuda.cuMemMap(span.address, span.size, 0, pages, 0);
    cuda.cuMemRelease(pages);
    cuda.check(result, "map memory");
    mapped_.push_back(span);
    const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuda.check(cuda.cuMemSetAccess(span.address, span.size, &access, 1), "map memory");
  }

  Address address() const override { return mapped_.at(0).address; }

 private:
  std::vector<Span> reserved_;
  std::vector<Span> mapped_;
};

}  // namespace

std::unique_ptr<Memory> allocate_on_gpu(std::size_t size) { return std::make_unique<Allocated>(size); }

std::unique_ptr<Memory> allocate_pinned(std::size_t size) { return std::make_unique<Pinned>(size); }

std::unique_ptr<Memory> map_on_gpu(int gpu, std::span<const Span> spans) {
  auto memory = std::make_unique<Mapped>();
  for (const Span& span : rounded_out(spans, reservation_step)) {
    if (!memory->reserve(span)) {
      return nullptr;
    }
  }
  for (const Span& span : rounded_out(spans, page_size)) {
    memory->back(gpu, span);
  }
  return memory;
}

}  // namespace kernhone
