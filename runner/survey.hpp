#pragma once

#include <optional>

#include "devices/device.hpp"
#include "kernel/kernel.hpp"
#include "replay/snapshots.hpp"

namespace kernhone {

// A workload's memory on a device that observes. Unlike an Arena it costs nothing for bytes that no snapshot
// fills, so an allocation of unknown extent can be made huge.
class Surveyed {
 public:
  Surveyed(Device& device, const Kernel& kernel, const Workload& workload, const Module& original,
           Snapshots& snapshots);

  // `launch` differs from the workload in its numbers alone.
  Survey survey(const Workload& launch, bool estimate_time);

  // The workload, or a smaller form of it whose every thread can be emulated quickly.
  std::optional<Workload> reduced();
  // Those of the whole workload, once `reduced` has counted them.
  double accesses() const { return accesses_; }

 private:
  void trim(Workload& smaller, const Survey& extents) const;

  Device& device_;
  const Kernel& kernel_;
  const Workload& workload_;
  const Module& original_;
  std::vector<std::unique_ptr<Memory>> memory_;
  std::vector<Address> addresses_;
  std::vector<Buffer> buffers_;
  double accesses_ = 0;
};

}  // namespace kernhone
