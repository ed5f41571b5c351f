kernhone_library(mep
  SOURCES completion.cpp fitting.cpp folder.cpp hints.cpp integrity.cpp launch_sketch.cpp resizing.cpp standalone.cpp
          synthesis.cpp
  USES hardware replay)
target_include_directories(kernhone_mep SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})

# An MEP is built from these, so they may use nothing but the standard library, cuda.h, CL/cl.h and libzstd.
kernhone_embed(kernhone_mep harness_files
  devices/cuda/anchors.cpp devices/cuda/anchors.hpp devices/cuda/gpu.cpp devices/cuda/gpu.hpp
  devices/cuda/helpers.hpp devices/cuda/memory.cpp devices/cuda/memory.hpp devices/device.hpp
  devices/hip/gpu.cpp devices/hip/gpu.hpp devices/opencl/compile.cpp devices/opencl/compile.hpp
  devices/opencl/context.cpp devices/opencl/context.hpp devices/opencl/device.cpp devices/opencl/device.hpp
  devices/pages.hpp kernel/hip_library.cpp kernel/hip_library.hpp kernel/opencl_library.cpp kernel/opencl_library.hpp
  mep/harness/on_cuda.cpp mep/harness/on_hip.cpp mep/harness/on_opencl.cpp mep/harness/platform.hpp
  kernel/cuda_driver.cpp kernel/cuda_driver.hpp kernel/device_info.hpp kernel/type.cpp kernel/type.hpp
  kernel/workload.hpp mep/harness/Makefile mep/harness/main.cpp mep/harness/recorded.hpp replay/arena.cpp
  replay/arena.hpp replay/expectation.cpp replay/expectation.hpp replay/lanes.cpp replay/lanes.hpp
  replay/mismatches.cpp replay/mismatches.hpp
  replay/reference.cpp replay/reference.hpp replay/snapshots.cpp replay/snapshots.hpp replay/statistics.cpp
  replay/statistics.hpp support/compression.cpp support/compression.hpp support/error.hpp)

# Compiled here only so that it gets the warnings and the lint that the rest does.
add_library(kernhone_harness OBJECT harness/main.cpp harness/on_cuda.cpp harness/on_hip.cpp)
kernhone_options(kernhone_harness)
if(TARGET opencl_headers)
  target_sources(kernhone_harness PRIVATE harness/on_opencl.cpp)
  target_link_libraries(kernhone_harness PRIVATE opencl_headers)
endif()
