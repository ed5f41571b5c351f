# The JIT library takes these, and not the emulator.
kernhone_library(hardware
  SOURCES cuda/anchors.cpp cuda/backend.cpp cuda/cache.cpp cuda/nvcc.cpp hip/backend.cpp hip/code_object.cpp
          hip/compile.cpp hip/gpu.cpp opencl/backend.cpp
  USES hip_library kernel)
if(TARGET cuda_headers)
  target_sources(kernhone_hardware PRIVATE cuda/gpu.cpp cuda/memory.cpp cuda/nvrtc.cpp)
  target_link_libraries(kernhone_hardware PRIVATE kernhone_cuda_driver)
endif()
if(TARGET opencl_headers)
  target_sources(kernhone_hardware PRIVATE opencl/compile.cpp opencl/context.cpp opencl/device.cpp)
  target_link_libraries(kernhone_hardware PRIVATE kernhone_opencl_library)
endif()

file(GLOB mapping CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/extractor ${PROJECT_SOURCE_DIR}/extractor/hip/hip/*.h)
foreach(header ${mapping})
  configure_file(${PROJECT_SOURCE_DIR}/extractor/${header} ${KERNHONE_RESOURCE_DIR}/${header} COPYONLY)
endforeach()
install(DIRECTORY ${KERNHONE_RESOURCE_DIR}/hip DESTINATION ${KERNHONE_RESOURCES})

if(KERNHONE_PROGRAM)
  kernhone_library(devices SOURCES backends.cpp USES hardware)
  add_subdirectory(emulator)
endif()
