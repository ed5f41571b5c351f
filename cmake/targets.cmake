# The build tree has the layout of an installation, so the program finds its files in one way.
set(KERNHONE_RESOURCES lib/kernhone)
set(KERNHONE_RESOURCE_DIR ${PROJECT_BINARY_DIR}/${KERNHONE_RESOURCES})

function(kernhone_options target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           -ffunction-sections -fdata-sections
                                           $<$<BOOL:${KERNHONE_WERROR}>:-Werror>)
  # Clang, and so clang-tidy, reports this inside libstdc++ 12's std::stable_sort.
  target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 raises these inside libstdc++'s own string and optional code.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
endfunction()

# kernhone_library(NAME SOURCES ... [USES ...] [PRIVATE ...]) makes the target kernhone_NAME.
# USES names other folders; PRIVATE names outside libraries.
function(kernhone_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_library(kernhone_${name} STATIC ${ARG_SOURCES})
  kernhone_options(kernhone_${name})
  list(TRANSFORM ARG_USES PREPEND kernhone_)
  target_link_libraries(kernhone_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

function(kernhone_program target)
  kernhone_options(${target})
  target_link_options(${target} PRIVATE -Wl,--gc-sections)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                             INSTALL_RPATH $ORIGIN/../${KERNHONE_RESOURCES})
endfunction()

# A library that is loaded into other people's processes. It brings its own C++ runtime and shows none of it.
function(kernhone_injected target)
  add_library(${target} MODULE ${ARGN})
  kernhone_options(${target})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--gc-sections)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KERNHONE_RESOURCE_DIR}
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  install(TARGETS ${target} LIBRARY DESTINATION ${KERNHONE_RESOURCES})
endfunction()

# Defines `kernhone::EmbeddedFiles kernhone::FUNCTION()` over files named from the repository's root.
function(kernhone_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE inputs)
  add_custom_command(OUTPUT ${output} DEPENDS ${inputs} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFUNCTION=${function} -DOUTPUT=${output}
            "-DFILES=${ARGN}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  target_sources(${target} PRIVATE ${output})
endfunction()

# kernhone_test(NAME SOURCES ... USES ... [PRIVATE ...]) makes bin/test_NAME.
function(kernhone_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_executable(test_${name} ${ARG_SOURCES})
  kernhone_program(test_${name})
  # Tests are quicker to compile than to run optimised.
  target_compile_options(test_${name} PRIVATE -O0)
  target_compile_definitions(test_${name} PRIVATE KERNHONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  list(TRANSFORM ARG_USES PREPEND kernhone_)
  target_link_libraries(test_${name} PRIVATE ${ARG_USES} ${ARG_PRIVATE} GTest::gmock_main)
  # A kernel on PoCL is timed on the cores that other tests would use.
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST TEST_FILTER -OpenCl.*:Jit.* PROPERTIES TIMEOUT 600)
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST TEST_FILTER OpenCl.*:Jit.*
                       PROPERTIES TIMEOUT 600 RUN_SERIAL ON)
endfunction()
