kernhone_library(tuner SOURCES space.cpp surrogate.cpp t4.cpp tuner.cpp USES kernel support)

add_executable(tuner_search EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/tuner_search.cpp)
kernhone_program(tuner_search)
target_link_libraries(tuner_search PRIVATE kernhone_tuner)
