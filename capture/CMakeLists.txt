kernhone_library(capture SOURCES capture.cpp cutoff.cpp injection.cpp profile.cpp regions.cpp USES kernel)

kernhone_injected(kernhone_watcher watcher.cpp)
add_dependencies(kernhone_capture kernhone_watcher)

if(TARGET cuda_headers)
  kernhone_injected(kernhone_recorder recorder/album.cpp recorder/camera.cpp recorder/graph.cpp recorder/inject.cpp
                    ../support/compression.cpp ../support/hash.cpp)
  target_include_directories(kernhone_recorder SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_link_libraries(kernhone_recorder PRIVATE kernhone_cuda_driver nlohmann_json::nlohmann_json Threads::Threads
                                                  ${ZSTD_LIBRARY})
  add_dependencies(kernhone_capture kernhone_recorder)
endif()
