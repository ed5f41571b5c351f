#pragma once

#include "devices/device.hpp"
#include "devices/emulator/gpus.hpp"
#include "devices/emulator/threads.hpp"

namespace kernhone::emulator {

// Device::run. Each launch's module is a SharedObject.
Execution execute(std::span<const Launch> launches, const RunOptions& options, const Gpu& gpu,
                  Threads& threads);

}  // namespace kernhone::emulator
