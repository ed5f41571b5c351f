// As much of libamdhip64 as kernhone and the tests' applications call. Its clock is the emulator's estimates.

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/hip/loaded_code.hpp"

using kernhone::stand_in::device;
using kernhone::stand_in::LoadedCode;

namespace kernhone::stand_in {
namespace {

// What an application's start-up code registers. It is loaded when it is first used.
struct FatBinary {
  const void* bundle = nullptr;
  std::unique_ptr<LoadedCode> code;
};

struct Registered {
  FatBinary* binary = nullptr;
  std::string symbol;

  const LoadedCode& code() const {
    binary->code =
        binary->code ? std::move(binary->code) : std::make_unique<LoadedCode>(binary->bundle, true);
    return *binary->code;
  }
};

struct State {
  std::map<const void*, Registered> registered;
  std::map<char*, std::size_t> allocations;
  Geometry configuration;
  double clock = 0;
  hipError_t last_error = hipSuccess;
  hipError_t fault = hipSuccess;
};

State& state() {
  static State& never_destroyed = *new State;
  return never_destroyed;
}

hipError_t fail(hipError_t error) { return state().last_error = error; }

// NOLINTNEXTLINE(performance-no-int-to-ptr)
void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

hipError_t run(const LoadedCode::Function& function, const Geometry& geometry, void** arguments) {
  const auto& block = geometry.block;
  if (static_cast<int>(block.x * block.y * block.z) > function.most_threads) {
    return fail(hipErrorInvalidConfiguration);
  }
  Launch launch{function.code->module.get(), function.entry, geometry};
  for (const std::size_t size : function.argument_sizes) {
    const auto* first = static_cast<const std::uint8_t*>(*arguments++);
    launch.arguments.emplace_back(first, first + size);
  }
  std::vector<Buffer> buffers;
  std::map<char*, std::string> saved;
  for (const auto& [start, size] : state().allocations) {
    buffers.push_back({"memory", {reinterpret_cast<Address>(start), size}});
    saved[start].assign(start, size);
  }
  // An estimate runs only some of the threads.
  state().clock += device().run({&launch, 1}, {RunOptions::Purpose::time, buffers}).seconds;
  for (const auto& [start, bytes] : saved) {
    bytes.copy(start, bytes.size());
  }
  const Execution::Status status = device().run({&launch, 1}, {RunOptions::Purpose::result, buffers}).status;
  state().fault = status == Execution::Status::fault ? hipErrorIllegalAddress : state().fault;
  return status == Execution::Status::bad_launch ? fail(hipErrorInvalidConfiguration) : hipSuccess;
}

template <class Value>
hipError_t give(Value* place, Value value) {
  *place = value;
  return hipSuccess;
}

}  // namespace
}  // namespace kernhone::stand_in

using namespace kernhone::stand_in;

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
extern "C" {

void* __hipRegisterFatBinary(const void* const* wrapper) { return new FatBinary{wrapper[1]}; }
void __hipUnregisterFatBinary(void*) {}

void __hipRegisterFunction(FatBinary* binary, const void* on_host, char*, const char* symbol) {
  state().registered[on_host] = {binary, symbol};
}

void __hipRegisterVar(FatBinary* binary, void* on_host, char*, char* symbol) {
  state().registered[on_host] = {binary, symbol};
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, hipStream_t) {
  return give(&state().configuration,
              {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, static_cast<unsigned>(shared)});
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, hipStream_t* stream) {
  const kernhone::Geometry& pushed = state().configuration;
  *grid = {pushed.grid.x, pushed.grid.y, pushed.grid.z};
  *block = {pushed.block.x, pushed.block.y, pushed.block.z};
  *shared = pushed.shared;
  return give<hipStream_t>(stream, nullptr);
}

hipError_t hipLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                           hipStream_t) {
  const Registered& known = state().registered.at(function);
  return run(known.code().functions.at(known.symbol),
             {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, static_cast<unsigned>(shared)},
             arguments);
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* function) {
  const Registered& known = state().registered.at(function);
  const LoadedCode::Function& found = known.code().functions.at(known.symbol);
  attributes->maxDynamicSharedSizeBytes = static_cast<int>(device().info().shared) - found.static_shared;
  return give(&attributes->maxThreadsPerBlock, found.most_threads);
}

hipError_t hipFuncSetAttribute(const void*, hipFuncAttribute, int) { return hipSuccess; }

hipError_t hipGetSymbolAddress(void** address, const void* on_host) {
  const Registered& known = state().registered.at(on_host);
  return give(address, pointer_to(known.code().variables.at(known.symbol).address));
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return give(module, reinterpret_cast<hipModule_t>(new LoadedCode(image, false)));
}

hipError_t hipModuleUnload(hipModule_t module) {
  delete reinterpret_cast<LoadedCode*>(module);
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* symbol) {
  auto& functions = reinterpret_cast<LoadedCode*>(module)->functions;
  return functions.contains(symbol) ? give(function, reinterpret_cast<hipFunction_t>(&functions.at(symbol)))
                                    : fail(hipErrorNotFound);
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, size_t* size, hipModule_t module, const char* symbol) {
  const auto& variables = reinterpret_cast<LoadedCode*>(module)->variables;
  if (!variables.contains(symbol)) {
    return fail(hipErrorNotFound);
  }
  *size = variables.at(symbol).size;
  return give(address, pointer_to(variables.at(symbol).address));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                 hipStream_t, void** arguments, void**) {
  return run(*reinterpret_cast<LoadedCode::Function*>(function),
             {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared}, arguments);
}

hipError_t hipMalloc(void** address, size_t size) {
  auto* start = static_cast<char*>(::operator new(size, std::align_val_t{256}));
  state().allocations[start] = size;
  return give<void*>(address, start);
}

hipError_t hipFree(void* address) {
  state().allocations.erase(static_cast<char*>(address));
  ::operator delete(address, std::align_val_t{256});
  return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* size, hipDeviceptr_t address) {
  for (const auto& [start, bytes] : state().allocations) {
    if (address >= start && address < start + bytes) {
      *size = bytes;
      return give<void*>(base, start);
    }
  }
  return fail(hipErrorNotFound);
}

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind) {
  std::memmove(to, from, size);
  return state().fault;
}

hipError_t hipMemset(void* to, int byte, size_t size) {
  std::memset(to, byte, size);
  return state().fault;
}

hipError_t hipEventCreate(hipEvent_t* event) { return give(event, reinterpret_cast<hipEvent_t>(new double)); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
  return give(reinterpret_cast<double*>(event), state().clock);
}
hipError_t hipEventQuery(hipEvent_t) { return hipSuccess; }

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t first, hipEvent_t last) {
  return give(milliseconds, static_cast<float>(1e3 * (*reinterpret_cast<double*>(last) -
                                                      *reinterpret_cast<double*>(first))));
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete reinterpret_cast<double*>(event);
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int) {
  const kernhone::DeviceInfo& info = device().info();
  const std::map<hipDeviceAttribute_t, int> values = {
      {hipDeviceAttributeMultiprocessorCount, info.sms},
      {hipDeviceAttributeWarpSize, info.warp},
      {hipDeviceAttributeMaxThreadsPerBlock, info.max_threads},
      {hipDeviceAttributeMaxSharedMemoryPerBlock, info.shared},
      {hipDeviceAttributeL2CacheSize, info.l2},
      {hipDeviceAttributeClockRate, info.clock / 1e3},
      {hipDeviceAttributeMemoryClockRate, 1000000},
      {hipDeviceAttributeMemoryBusWidth, 4096}};
  return values.contains(attribute) ? give(value, values.at(attribute)) : fail(hipErrorInvalidValue);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  *properties = {};
  (device().info().amd_target + ":sramecc+:xnack-")
      .copy(properties->gcnArchName, sizeof properties->gcnArchName);
  return hipSuccess;
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t) {
  std::strncpy(name, "stand-in", size);
  return hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t) { return give(bytes, device().info().memory); }
hipError_t hipDeviceSynchronize() { return state().fault; }
hipError_t hipGetDevice(int* number) { return give(number, 0); }
hipError_t hipGetDeviceCount(int* count) {
  const char* visible = std::getenv("HIP_VISIBLE_DEVICES");
  return give(count, 1 + static_cast<int>(
                             std::ranges::count(std::string_view(visible != nullptr ? visible : ""), ',')));
}
hipError_t hipGetLastError() { return std::exchange(state().last_error, hipSuccess); }
const char* hipGetErrorString(hipError_t error) {
  return error == hipErrorIllegalAddress ? "illegal address" : "refused";
}
hipError_t hipDriverGetVersion(int* version) { return give(version, HIP_VERSION); }
hipError_t hipRuntimeGetVersion(int* version) { return give(version, HIP_VERSION); }
hipError_t hipStreamIsCapturing(hipStream_t, hipStreamCaptureStatus* status) {
  return give(status, hipStreamCaptureStatusNone);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
