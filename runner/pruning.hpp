#pragma once

#include <string>

#include "runner/protocol.hpp"

// What can be told about a configuration without running it.
namespace kernhone {

// False if on some workload it makes a launch that the device would refuse. It needs no compiled code.
bool fits_device(const Mep& mep, const Variant& variant, const Config& config, const DeviceInfo& device);

// Two questions about one variant have the same one if their code and their launches are the same, whatever
// the workload.
std::string fingerprint(const Variant& variant, const Question& question);

}  // namespace kernhone
