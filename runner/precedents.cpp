#include "runner/precedents.hpp"

namespace kernhone {

Comparison Precedents::compare(Device& device, const Arena& arena, const Reference& reference,
                               const Module& module) {
  Comparison result;
  const std::vector<Allocation>& allocations = arena.workload().allocations;
  for (std::size_t i = 0; i < allocations.size() && result.agrees(); ++i) {
    if (arena.is_as_expected(module, i)) {
      continue;
    }
    const Address present = arena.address(module, i);
    const std::size_t size = allocations[i].size;
    Precedent& last = agreed_[i];
    if (present != 0 && last.bytes && device.equal(present, last.bytes->address(), size)) {
      result.add(last.comparison);
      continue;
    }
    const Comparison comparison = reference.compare(i, arena.read(module, i));
    if (present != 0 && comparison.agrees()) {
      if (!last.bytes) {
        last.bytes = device.allocate(size);
      }
      device.copy(last.bytes->address(), present, size);
      last.comparison = comparison;
    }
    result.add(comparison);
  }
  return result;
}

}  // namespace kernhone
