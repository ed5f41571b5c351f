#pragma once

#include "jit/runtime.hpp"
#include "jit/source.hpp"

namespace kernhone::jit {

// The arguments with each pointer as Runtime::locate gives it.
Bytes located(const Source& source, Runtime& runtime, Bytes arguments);

// Copies the buffers of a launch into that folder, once the stream has got there. Throws Error if it cannot.
Workload copy_workload(const Source& source, Runtime& runtime, void* stream, const Bytes& arguments,
                       const fs::path& folder);

// For a file with an `entry`: the same without snapshots, and with buffers that do not overlap.
Workload made_up_workload(const Source& source, Bytes arguments);

}  // namespace kernhone::jit
