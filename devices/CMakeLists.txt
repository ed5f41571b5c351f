kernhone_library(devices SOURCES backends.cpp cuda/anchors.cpp cuda/backend.cpp cuda/cache.cpp cuda/nvcc.cpp
                         USES kernel)
if(TARGET cuda_headers)
  target_sources(kernhone_devices PRIVATE cuda/gpu.cpp cuda/memory.cpp cuda/nvrtc.cpp)
  target_link_libraries(kernhone_devices PRIVATE kernhone_cuda_driver)
endif()
add_subdirectory(emulator)
