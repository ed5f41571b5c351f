#pragma once

#include "devices/device.hpp"
#include "jit/source.hpp"

namespace kernhone::jit {

Program program_of(const Source& source, const Setting& setting, const DeviceInfo& device);

// What plan_facts_name holds for that Program. `read` fetches it from the device, where that is needed.
std::vector<std::uint32_t> facts_of(const Source& source, const Setting& setting, const Module& module,
                                    const std::function<void(void* to, Span from)>& read);

}  // namespace kernhone::jit
