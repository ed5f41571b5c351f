#pragma once

#include <optional>

#include "capture/messages.hpp"

// What the Camera needs of the application's GPU runtime. Each recorder defines these for its own, and they
// throw Error if it fails.
namespace kernhone::recording {

// The allocation that an address lies in; its size is 0 if the runtime knows of none.
Block block_at(std::uint64_t address);

// A variable in the module of a kernel, by its symbol.
std::optional<Block> global_near(void* function, const std::string& symbol);

void read_memory(void* to, std::uint64_t from, std::size_t size);

// Waits for all the work that could change memory.
void synchronize(const char* doing);

// A launch that goes into a graph does not run now, and waiting for it would spoil the graph.
bool runs_now(void* stream);

}  // namespace kernhone::recording
