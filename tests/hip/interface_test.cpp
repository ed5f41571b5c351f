// kernhone declares HIP's interface itself. This compares that with the installed headers.

#include <gtest/gtest.h>
#include <hip/hip_runtime_api.h>

#include "kernel/hip_library.hpp"

namespace kernhone {
namespace {

// How a value is passed: by its size, and whether it is a pointer, and to how much if that is a number.
template <class Type>
std::string passing() {
  using Target = std::remove_pointer_t<Type>;
  if constexpr (!std::is_pointer_v<Type>) {
    return std::to_string(sizeof(Type));
  } else if constexpr (std::is_arithmetic_v<Target> || std::is_enum_v<Target> || std::is_pointer_v<Target>) {
    return "*" + passing<Target>();
  } else {
    return "*";
  }
}

template <class Result, class... Parameters>
std::vector<std::string> passing(Result (* /*function*/)(Parameters...)) {
  return {passing<Result>(), passing<Parameters>()...};
}

// Picks the C function where the headers overload it with templates.
template <class Own>
struct Declared;
template <class... Own>
struct Declared<hip::Status (*)(Own...)> {
  static auto of(hipError_t (*function)(Own...)) -> decltype(function);
  template <class... Theirs>
  static auto of(hipError_t (*function)(Theirs...)) -> decltype(function);
};

TEST(HipInterface, FunctionsTakeWhatTheHeadersSay) {
#define KERNHONE_COMPARE(name, ...)                                                 \
  EXPECT_EQ(passing(hip::Runtime().name),                                           \
            passing(decltype(Declared<decltype(hip::Runtime::name)>::of(&name))())) \
      << #name;
  KERNHONE_HIP_FUNCTIONS(KERNHONE_COMPARE)
  KERNHONE_COMPARE(hipMemAddressFree)
  KERNHONE_COMPARE(hipMemAddressReserve)
  KERNHONE_COMPARE(hipMemCreate)
  KERNHONE_COMPARE(hipMemMap)
  KERNHONE_COMPARE(hipMemRelease)
  KERNHONE_COMPARE(hipMemSetAccess)
  KERNHONE_COMPARE(hipMemUnmap)
#if HIP_VERSION_MAJOR >= 6
  KERNHONE_COMPARE(hipModuleLaunchCooperativeKernel)
#endif
}

TEST(HipInterface, ConstantsAreThoseOfTheHeaders) {
  const std::pair<int, int> constants[] = {{hip::clock_rate, hipDeviceAttributeClockRate},
                                           {hip::l2_size, hipDeviceAttributeL2CacheSize},
                                           {hip::threads_in_block, hipDeviceAttributeMaxThreadsPerBlock},
                                           {hip::memory_bus_width, hipDeviceAttributeMemoryBusWidth},
                                           {hip::memory_clock_rate, hipDeviceAttributeMemoryClockRate},
                                           {hip::multiprocessors, hipDeviceAttributeMultiprocessorCount},
                                           {hip::shared_in_block, hipDeviceAttributeMaxSharedMemoryPerBlock},
                                           {hip::warp_size, hipDeviceAttributeWarpSize},
                                           {hip::copy_by_address, hipMemcpyDefault},
                                           {hip::Location().type, hipMemLocationTypeDevice},
                                           {hip::AllocationProperties().type, hipMemAllocationTypePinned},
                                           {hip::Access().flags, hipMemAccessFlagsProtReadWrite}};
  for (const auto& [own, theirs] : constants) {
    EXPECT_EQ(own, theirs);
  }
  EXPECT_EQ(hip::stream_per_thread, reinterpret_cast<std::size_t>(hipStreamPerThread));
  EXPECT_EQ(sizeof(hip::Extent), sizeof(dim3));
#if HIP_VERSION_MAJOR >= 6
  EXPECT_EQ(sizeof(hip::AllocationProperties), sizeof(hipMemAllocationProp));
  EXPECT_EQ(offsetof(hip::AllocationProperties, location), offsetof(hipMemAllocationProp, location));
  EXPECT_EQ(offsetof(hip::Access, flags), offsetof(hipMemAccessDesc, flags));
#endif
}

}  // namespace
}  // namespace kernhone
