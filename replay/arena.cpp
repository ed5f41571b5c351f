#include "replay/arena.hpp"

#include <algorithm>

#include "replay/lanes.hpp"

namespace kernhone {
namespace {

constexpr std::size_t red_zone_size = std::size_t{64} << 10;
constexpr std::size_t alignment = 256;

}  // namespace

Arena::Arena(Device& device, Workload workload, const Contents& contents, Layout layout, const Lender& lender)
    : device_(device), workload_(std::move(workload)), copies_(workload_.allocations.size()) {
  const std::size_t margin = layout != Layout::tight && !workload_.needs_addresses ? red_zone_size : 0;
  if (margin > 0) {
    red_bytes_ = layout == Layout::padded ? Bytes{0xFF} : Bytes{0x70, 0x71, 0x72, 0x73, 0x74, 0x75, 0x76};
    red_zones_ = device.allocate(red_bytes_.size() * margin);
    for (std::size_t i = 0; i < red_bytes_.size(); ++i) {
      device.fill(red_zones_->address() + i * margin, red_bytes_[i], margin);
    }
  }
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Allocation& allocation = workload_.allocations[i];
    Copies& copies = copies_[i];
    if (const Arena* other = lender ? lender(i) : nullptr) {
      copies.initial = other->copies_.at(i).initial;
      copies.is_borrowed = true;
    } else {
      Bytes bytes = contents(i);
      bytes.resize(allocation.size);
      copies.initial = device.allocate(allocation.size);
      device.write(copies.initial->address(), bytes.data(), bytes.size());
    }
    if (allocation.global >= 0) {
      continue;
    }
    copies.address = allocation.address;
    if (!workload_.needs_addresses) {
      const std::size_t lead = margin + allocation.address % alignment;
      const std::size_t size = lead + allocation.size + margin;
      copies.work = allocation.on_host ? device.allocate_on_host(size) : device.allocate(size);
      copies.address = copies.work->address() + lead;
    }
    buffers_.push_back({allocation.name, {copies.address, allocation.size}});
  }
}

std::size_t Arena::footprint() const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Copies& copies = copies_[i];
    const int count = (copies.work ? 1 : 0) + (copies.is_borrowed ? 0 : 1) + (copies.expected ? 1 : 0);
    bytes += count * workload_.allocations[i].size;
  }
  return bytes;
}

Address Arena::address(const Module& module, std::size_t allocation) const {
  const int global = workload_.allocations[allocation].global;
  return global >= 0 ? module.global(global).address : copies_[allocation].address;
}

Bytes Arena::relocate(const Module& module, Bytes arguments) const {
  for (const Pointer& pointer : workload_.pointers) {
    store(arguments.data() + pointer.at, address(module, pointer.allocation) + pointer.offset);
  }
  return arguments;
}

void Arena::restore(const Module& module, std::size_t allocation, Span part) {
  if (const Address to = address(module, allocation); to != 0 && part.size > 0) {
    device_.copy(to + part.address, copies_[allocation].initial->address() + part.address, part.size);
  }
}

Span Arena::changed_part(std::size_t allocation) const {
  const Bytes before = initial(allocation);
  const Bytes after = expected(allocation);
  const std::size_t first = std::ranges::mismatch(before, after).in1 - before.begin();
  const std::size_t end = before.rend() - std::mismatch(before.rbegin(), before.rend(), after.rbegin()).first;
  // Another order of operations can change a value's other bytes.
  const std::size_t begin = first / alignment * alignment;
  return first < end ? Span{begin, std::min((end + alignment) / alignment * alignment, before.size()) - begin}
                     : Span{};
}

void Arena::restore(const Module& module) {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    restore(module, i, {0, workload_.allocations[i].size});
  }
  for (std::size_t i = 0; red_zones_ && i < buffers_.size(); ++i) {
    const std::uint8_t byte = red_bytes_[i % red_bytes_.size()];
    device_.fill(buffers_[i].span.address - red_zone_size, byte, red_zone_size);
    device_.fill(buffers_[i].span.end(), byte, red_zone_size);
  }
}

void Arena::restore_outputs(const Module& module) {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    if (Copies& copies = copies_[i]; copies.expected) {
      copies.changed = copies.changed ? copies.changed : changed_part(i);
      restore(module, i, *copies.changed);
    }
  }
}

void Arena::write(const Module& module, std::size_t allocation, const Bytes& bytes) {
  if (const Address to = address(module, allocation); to != 0) {
    device_.write(to, bytes.data(), bytes.size());
  }
}

Bytes Arena::download(Address from, std::size_t size) const {
  Bytes bytes(size);
  device_.read(bytes.data(), from, size);
  return bytes;
}

Bytes Arena::read(const Module& module, std::size_t allocation) const {
  // A variable that the compiler dropped has not been written.
  const Address from = address(module, allocation);
  return from != 0 ? download(from, workload_.allocations[allocation].size) : initial(allocation);
}

Bytes Arena::initial(std::size_t allocation) const {
  return download(copies_[allocation].initial->address(), workload_.allocations[allocation].size);
}

void Arena::keep(const Module& module, std::size_t allocation) {
  const std::size_t size = workload_.allocations[allocation].size;
  copies_[allocation].expected = device_.allocate(size);
  copies_[allocation].changed.reset();
  device_.copy(copies_[allocation].expected->address(), address(module, allocation), size);
}

Address Arena::expected_address(std::size_t allocation) const {
  const Copies& copies = copies_[allocation];
  return (copies.expected ? *copies.expected : *copies.initial).address();
}

Bytes Arena::expected(std::size_t allocation) const {
  return download(expected_address(allocation), workload_.allocations[allocation].size);
}

bool Arena::is_as_expected(const Module& module, std::size_t allocation) const {
  const Copies& copies = copies_[allocation];
  const Address present = address(module, allocation);
  if (present == 0) {
    return !copies.expected;
  }
  return device_.equal(present, expected_address(allocation), workload_.allocations[allocation].size);
}

std::optional<std::string> Arena::overrun() const {
  for (std::size_t i = 0; red_zones_ && i < buffers_.size(); ++i) {
    const auto& [name, span, initialised] = buffers_[i];
    const Address intact = red_zones_->address() + i % red_bytes_.size() * red_zone_size;
    if (!device_.equal(span.address - red_zone_size, intact, red_zone_size)) {
      return "it writes out of bounds, before the start of `" + name + "`";
    }
    if (!device_.equal(span.end(), intact, red_zone_size)) {
      return "it writes out of bounds, past the end of `" + name + "`";
    }
  }
  return std::nullopt;
}

std::unique_ptr<Memory> map_addresses(Device& device, std::span<const Workload> workloads) {
  std::vector<Span> spans;
  for (const Workload& workload : workloads) {
    for (const Allocation& allocation : workload.allocations) {
      if (workload.needs_addresses && allocation.global < 0) {
        spans.push_back({allocation.address, allocation.size});
      }
    }
  }
  std::ranges::sort(spans, {}, &Span::address);
  std::vector<Span> merged;
  for (const Span& span : spans) {
    if (merged.empty() || merged.back().end() <= span.address) {
      merged.push_back(span);
    }
    merged.back().size = std::max(merged.back().end(), span.end()) - merged.back().address;
  }
  std::unique_ptr<Memory> memory = merged.empty() ? nullptr : device.map(merged);
  if (!merged.empty() && !memory) {
    throw AddressesTaken();
  }
  return memory;
}

Launch launch_of(const Module& module, const Geometry& geometry, const Bytes& arguments, const Types& types,
                 std::span<const Slot> slots) {
  Launch launch{.module = &module, .geometry = geometry};
  for (const Slot& slot : slots) {
    const std::uint8_t* begin = arguments.data() + slot.offset;
    launch.arguments.emplace_back(begin, begin + types.at(slot.type).size);
  }
  return launch;
}

}  // namespace kernhone
