include(clang.cmake)

# These include Clang's AST. Optimising them costs minutes of the build and saves little of a parse.
add_library(kernhone_extractor_ast OBJECT
  body.cpp closure.cpp directives.cpp functor.cpp growth.cpp headers.cpp instance.cpp launch_syntax.cpp launches.cpp
  lift.cpp lower.cpp lower_library.cpp needs.cpp outline.cpp parse.cpp reach.cpp slice.cpp summary.cpp usage.cpp
  use_finder.cpp)
kernhone_options(kernhone_extractor_ast)
target_link_libraries(kernhone_extractor_ast PRIVATE kernhone_kernel clang_libraries)
target_precompile_headers(kernhone_extractor_ast PRIVATE clang.hpp)
target_compile_options(kernhone_extractor_ast PRIVATE $<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-O1>)
# GCC raises this where it inlines Clang's lazy pointers.
target_compile_options(kernhone_extractor_ast PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)

kernhone_library(extractor
  SOURCES commands.cpp extract.cpp facts.cpp file_text.cpp host_value.cpp interpreter.cpp launch_text.cpp
          mentions.cpp merge.cpp opencl_programs.cpp opencl_sites.cpp
          options.cpp rules.cpp summary_cache.cpp units.cpp uses.cpp
  USES kernel support
  PRIVATE kernhone_extractor_ast clang_libraries)

# What stands in for the CUDA Toolkit's headers where there is none. The empty ones add nothing to the built-ins.
file(GLOB_RECURSE stand_ins CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/headers headers/*.h)
foreach(header ${stand_ins})
  configure_file(headers/${header} ${KERNHONE_RESOURCE_DIR}/cuda/${header} COPYONLY)
endforeach()
foreach(header builtin_types cuda cuda_profiler_api cuda_runtime cuda_runtime_api device_atomic_functions
               device_functions device_launch_parameters driver_types math_functions vector_functions vector_types)
  file(CONFIGURE OUTPUT ${KERNHONE_RESOURCE_DIR}/cuda/${header}.h CONTENT "#pragma once\n")
endforeach()
install(DIRECTORY ${KERNHONE_RESOURCE_DIR}/clang ${KERNHONE_RESOURCE_DIR}/cuda DESTINATION ${KERNHONE_RESOURCES})
