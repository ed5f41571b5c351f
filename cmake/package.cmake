# The program finds lib/kernhone from its own place, so an installation can be moved as a whole.
install(TARGETS kernhone_jit_worker RUNTIME_DEPENDENCY_SET shared_libraries RUNTIME DESTINATION bin)
if(KERNHONE_PROGRAM)
  install(TARGETS kernhone RUNTIME_DEPENDENCY_SET shared_libraries RUNTIME DESTINATION bin)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(kernhone-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS kernhone_jit EXPORT kernhone LIBRARY DESTINATION lib PUBLIC_HEADER DESTINATION include/kernhone)
install(EXPORT kernhone NAMESPACE kernhone:: FILE kernhone-config.cmake DESTINATION lib/cmake/kernhone)
install(FILES ${PROJECT_BINARY_DIR}/kernhone-config-version.cmake DESTINATION lib/cmake/kernhone)

# These are assumed of the system. Every other shared library travels with the program, unless it was built in a
# conda environment, which keeps supplying them.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
if(NOT IS_DIRECTORY ${compiler_folder}/../conda-meta)
  install(RUNTIME_DEPENDENCY_SET shared_libraries
          DESTINATION ${KERNHONE_RESOURCES}
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|curl|sqlite3|z|zstd)\\.so")
endif()

if(NOT KERNHONE_PROGRAM)
  return()
endif()

install(FILES README.md DESTINATION share/doc/kernhone OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/kernhone)
install(DIRECTORY examples DESTINATION share/kernhone REGEX "/(app|kernhone-run|[^/]*\\.o)$" EXCLUDE)

set(CPACK_GENERATOR TXZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME kernhone-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
