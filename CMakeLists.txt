cmake_minimum_required(VERSION 3.25)
project(kernhone VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Makes a codebase's hot GPU kernels faster")

option(KERNHONE_PROGRAM "Build the kernhone program, and not only the JIT library" ${PROJECT_IS_TOP_LEVEL})
option(KERNHONE_TESTS "Build the tests" ON)
option(KERNHONE_WERROR "Treat compiler warnings as errors" OFF)
option(KERNHONE_CUDA "Use the CUDA Toolkit if there is one" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# conda-forge's libraries need the C++ runtime that comes with them, which is newer than the compiler's own.
add_link_options(LINKER:--allow-shlib-undefined)

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

if(NOT KERNHONE_PROGRAM)
  foreach(folder support kernel devices tuner replay jit)
    add_subdirectory(${folder})
  endforeach()
  include(cmake/package.cmake)
  return()
endif()

# From the lowest floor up; a folder includes only from the ones before its own floor.
foreach(folder support kernel llm extractor capture devices rewrites repair tuner patterns record
               replay report runner mep patch jit agent cli)
  add_subdirectory(${folder})
endforeach()

# No job waits for these, and optimising them fully is much of the build's time.
foreach(folder kernel llm extractor capture repair patterns record report mep patch agent)
  target_compile_options(kernhone_${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
target_compile_options(kernhone PRIVATE $<$<CONFIG:Release>:-O1>)

if(KERNHONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/package.cmake)
