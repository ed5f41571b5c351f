# A stand-in for AMD's runtime, which runs kernels on the emulator. It is defined against HIP's own headers.
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(NOT HIP_INCLUDE_DIR)
  return()
endif()
add_library(hip_headers INTERFACE)
target_include_directories(hip_headers SYSTEM INTERFACE ${HIP_INCLUDE_DIR})
target_compile_definitions(hip_headers INTERFACE __HIP_PLATFORM_AMD__)

add_library(hip_stand_in SHARED loaded_code.cpp stand_in.cpp)
kernhone_options(hip_stand_in)
target_compile_options(hip_stand_in PRIVATE -O0)
target_compile_definitions(hip_stand_in PRIVATE KERNHONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(hip_stand_in PRIVATE hip_headers kernhone_devices)
target_link_options(hip_stand_in PRIVATE -Wl,--exclude-libs,ALL -Wl,-Bsymbolic)
set_target_properties(hip_stand_in PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 5
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)

kernhone_test(hip SOURCES compile_test.cpp interface_test.cpp USES devices PRIVATE hip_headers)
add_dependencies(test_hip hip_stand_in)
