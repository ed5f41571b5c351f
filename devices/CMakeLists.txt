kernhone_library(devices SOURCES backends.cpp USES kernel)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/emulator/CMakeLists.txt)
  add_subdirectory(emulator)
endif()
