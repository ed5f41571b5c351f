kernhone_library(capture SOURCES capture.cpp cutoff.cpp injection.cpp profile.cpp regions.cpp USES kernel)

kernhone_injected(kernhone_watcher watcher.cpp)
add_dependencies(kernhone_capture kernhone_watcher)

# What the recorders share. Each adds its runtime's side of recorder/runtime.hpp.
kernhone_library(camera
  SOURCES recorder/album.cpp recorder/camera.cpp recorder/recorder.cpp ../support/compression.cpp ../support/hash.cpp
  PRIVATE Threads::Threads ${ZSTD_LIBRARY})
target_include_directories(kernhone_camera SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(kernhone_camera PUBLIC nlohmann_json::nlohmann_json)

function(kernhone_recorder target library)
  kernhone_injected(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE kernhone_camera ${library})
  add_dependencies(kernhone_capture ${target})
endfunction()

kernhone_recorder(kernhone_hip_recorder kernhone_hip_library recorder/hip.cpp)
if(TARGET cuda_headers)
  kernhone_recorder(kernhone_recorder kernhone_cuda_driver recorder/cuda.cpp recorder/cuda_runtime.cpp recorder/graph.cpp)
endif()
if(TARGET opencl_headers)
  kernhone_recorder(kernhone_opencl_recorder kernhone_opencl_library recorder/opencl.cpp)
endif()
