# What the library, its worker and `kernhone tune` share.
kernhone_library(jit_core
  SOURCES cache.cpp cuda.cpp entry.cpp hip.cpp job.cpp opencl.cpp program.cpp runtime.cpp source.cpp steps.cpp
          workload.cpp
  USES hardware replay)
foreach(vendor cuda_driver opencl_library)
  if(TARGET kernhone_${vendor})
    target_link_libraries(kernhone_jit_core PRIVATE kernhone_${vendor})
  endif()
endforeach()

add_executable(kernhone_jit_worker worker/bench.cpp worker/comparer.cpp worker/main.cpp worker/search.cpp)
kernhone_program(kernhone_jit_worker)
target_link_libraries(kernhone_jit_worker PRIVATE kernhone_jit_core kernhone_tuner)
set_target_properties(kernhone_jit_worker PROPERTIES OUTPUT_NAME kernhone-jit)

add_library(kernhone_jit SHARED background.cpp dispatcher.cpp kernel.cpp)
add_library(kernhone::jit ALIAS kernhone_jit)
kernhone_options(kernhone_jit)
# Its users see only the one header.
set_target_properties(kernhone_jit PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
target_include_directories(kernhone_jit PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:include>)
target_compile_features(kernhone_jit INTERFACE cxx_std_17)
target_link_libraries(kernhone_jit PRIVATE kernhone_jit_core)
target_link_options(kernhone_jit PRIVATE -Wl,--exclude-libs,ALL -Wl,--gc-sections)
set_target_properties(kernhone_jit PROPERTIES
  EXPORT_NAME jit SOVERSION ${PROJECT_VERSION}
  PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/include/kernhone/jit.hpp CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH $ORIGIN/kernhone)
add_dependencies(kernhone_jit kernhone_jit_worker)

if(KERNHONE_PROGRAM AND TARGET cuda_headers)
  add_library(jit_bridge MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/jit_bridge.cpp)
  kernhone_options(jit_bridge)
  target_link_libraries(jit_bridge PRIVATE kernhone_jit)
  set_target_properties(jit_bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_executable(jit_launch EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/jit_launch.cpp)
  kernhone_program(jit_launch)
  target_link_libraries(jit_launch PRIVATE kernhone_jit kernhone_jit_core kernhone_cuda_driver)
endif()
