kernhone_library(support SOURCES cache.cpp children.cpp compression.cpp embedded.cpp files.cpp hash.cpp parallel.cpp
                                 process.cpp shell.cpp text.cpp
                         PRIVATE ${ZSTD_LIBRARY})
target_include_directories(kernhone_support SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(kernhone_support PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
                                              ${CMAKE_DL_LIBS})
