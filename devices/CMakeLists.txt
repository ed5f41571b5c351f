kernhone_library(devices SOURCES backends.cpp cuda/anchors.cpp cuda/backend.cpp cuda/cache.cpp cuda/nvcc.cpp
  hip/backend.cpp hip/code_object.cpp hip/compile.cpp hip/gpu.cpp opencl/backend.cpp
                         USES hip_library kernel)
if(TARGET cuda_headers)
  target_sources(kernhone_devices PRIVATE cuda/gpu.cpp cuda/memory.cpp cuda/nvrtc.cpp)
  target_link_libraries(kernhone_devices PRIVATE kernhone_cuda_driver)
endif()
if(TARGET opencl_headers)
  target_sources(kernhone_devices PRIVATE opencl/compile.cpp opencl/context.cpp opencl/device.cpp)
  target_link_libraries(kernhone_devices PRIVATE kernhone_opencl_library)
endif()
add_subdirectory(emulator)
