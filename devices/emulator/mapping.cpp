#include "devices/emulator/mapping.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

void* map_pages(Span span, int flags) {
  return mmap(pointer_to(span.address), span.size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

}  // namespace

Mapping::Mapping(std::size_t size) {
  size = std::max<std::size_t>(size, 1);
  void* start = map_pages({0, size}, 0);
  if (start == MAP_FAILED) {
    throw Error(fmt::format("the emulator cannot map {}: {}\n  use a smaller workload, or raise `ulimit -v`",
                            size_text(size), std::strerror(errno)));
  }
  span_ = {reinterpret_cast<Address>(start), size};
}

std::optional<Mapping> Mapping::at(Span pages) {
  void* start = map_pages(pages, MAP_FIXED_NOREPLACE);
  if (start == MAP_FAILED) {
    return std::nullopt;
  }
  Mapping mapping;
  mapping.span_ = {reinterpret_cast<Address>(start), pages.size};
  // Linux before 4.17 takes the address as a hint.
  return mapping.span_.address == pages.address ? std::optional(std::move(mapping)) : std::nullopt;
}

Mapping::~Mapping() {
  if (span_.size > 0) {
    munmap(pointer_to(span_.address), span_.size);
  }
}

std::size_t page_size() { return sysconf(_SC_PAGESIZE); }

}  // namespace kernhone::emulator
