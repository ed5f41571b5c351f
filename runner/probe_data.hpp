#pragma once

#include "replay/lanes.hpp"
#include "runner/probes.hpp"

namespace kernhone {

// What a probe has in place of a floating-point value.
double made_up(Probe::Data data, double real, Random& random);

// A lone integer is a setting rather than data.
inline bool is_integer_array(const Lane& lane) { return is_integer(lane.kind) && lane.count > 1; }

// Whether probe_contents would give back an allocation's snapshot as it is, if that has its size.
bool keeps_contents(const Types& types, const Probe& probe, std::size_t allocation, bool is_output);

// `real` is the allocation's snapshot. Its integers are changed only if `is_output`, to crowd them, or as
// Probe::integer_bits and Probe::steering say.
Bytes probe_contents(const Types& types, const Probe& probe, std::size_t allocation, Bytes real,
                     bool is_output);

}  // namespace kernhone
