#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "devices/device.hpp"

namespace kernhone {

// A Workload's memory on a device, with a copy of how it starts, so that no trial waits for the host.
// Global variables live in a Module, so most calls name one.
class Arena {
 public:
  // `padded` puts red zones around each allocation. `tight` leaves overruns for a sanitizer to see.
  // A workload that needs its addresses lies in what map_addresses gave, whichever is asked for.
  // Those hold NaNs, which spoil a result that reads them. `numbered` has large numbers there, others for
  // each allocation, which show a stray store that only copies or scales what it has read.
  enum class Layout { padded, numbered, tight };
  using Contents = std::function<Bytes(std::size_t allocation)>;
  // For an allocation that starts as it does in another arena, that arena; otherwise null.
  using Lender = std::function<const Arena*(std::size_t allocation)>;

  Arena(Device& device, Workload workload, const Contents& contents, Layout layout = Layout::padded,
        const Lender& lender = {});

  const Workload& workload() const { return workload_; }
  std::size_t footprint() const;
  Address address(const Module& module, std::size_t allocation) const;
  // One for each allocation that is no global variable, in order.
  const std::vector<Buffer>& buffers() const { return buffers_; }
  // The argument bytes of a launch on this memory, with their pointers moved here.
  Bytes relocate(const Module& module, Bytes arguments) const;

  void restore(const Module& module);
  // Only from the first to the last byte that the kept result changes, which disturbs caches the least.
  void restore_outputs(const Module& module);
  void write(const Module& module, std::size_t allocation, const Bytes& bytes);
  Bytes read(const Module& module, std::size_t allocation) const;
  Bytes initial(std::size_t allocation) const;

  // Makes its present bytes the expected ones. Until then those are its initial bytes.
  void keep(const Module& module, std::size_t allocation);
  Bytes expected(std::size_t allocation) const;
  Address expected_address(std::size_t allocation) const;
  bool is_as_expected(const Module& module, std::size_t allocation) const;

  // A sentence, if anything was written into a red zone.
  std::optional<std::string> overrun() const;

 private:
  struct Copies {
    std::unique_ptr<Memory> work;
    std::shared_ptr<Memory> initial;
    bool is_borrowed = false;
    std::unique_ptr<Memory> expected;
    Address address = 0;
    // By offset, once it has been asked for.
    std::optional<Span> changed;
  };

  Bytes download(Address from, std::size_t size) const;
  void restore(const Module& module, std::size_t allocation, Span part);
  Span changed_part(std::size_t allocation) const;

  Device& device_;
  Workload workload_;
  std::vector<Copies> copies_;
  std::vector<Buffer> buffers_;
  // The buffers take these bytes in turn, and the memory has a red zone of each.
  Bytes red_bytes_;
  std::unique_ptr<Memory> red_zones_;
};

// Memory at the addresses of those workloads that need theirs. Null if none does.
// Throws AddressesTaken, after which a new process is likely to succeed.
std::unique_ptr<Memory> map_addresses(Device& device, std::span<const Workload> workloads);

struct AddressesTaken {};

// The launch of a module's first entry, with one argument for each slot.
Launch launch_of(const Module& module, const Geometry& geometry, const Bytes& arguments, const Types& types,
                 std::span<const Slot> slots);

}  // namespace kernhone
