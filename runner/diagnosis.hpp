#pragma once

#include "kernel/bottleneck.hpp"
#include "runner/nsight.hpp"
#include "runner/protocol.hpp"

namespace kernhone {

// Every value of Bottleneck::limit.
namespace limit_name {
inline constexpr const char* launch = "launch overhead";
inline constexpr const char* memory = "memory bandwidth";
inline constexpr const char* arithmetic = "arithmetic";
inline constexpr const char* threads = "too few threads";
inline constexpr const char* atomics = "atomics";
inline constexpr const char* uncoalesced = "uncoalesced access";
inline constexpr const char* bank_conflicts = "bank conflicts";
inline constexpr const char* spills = "register spills";
inline constexpr const char* divergence = "divergence";
inline constexpr const char* cache = "cache bandwidth";
inline constexpr const char* instructions = "instruction issue";
inline constexpr const char* occupancy = "low occupancy";
inline constexpr const char* latency = "latency";
}  // namespace limit_name

// The limit and the facts, without the floor. The Reading's Demand is the original's, even for a variant.
// `counters` take the place of its counts. With no Demand, they or else the size of the workload's buffers
// say how near the peaks it is.
Bottleneck diagnosis_of(const std::string& workload, const Reading& checkup,
                        const std::optional<Counters>& counters, const DeviceInfo& device,
                        double buffer_bytes = 0);

}  // namespace kernhone
