kernhone_library(replay
  SOURCES arena.cpp expectation.cpp lanes.cpp mismatches.cpp plan.cpp reference.cpp snapshots.cpp statistics.cpp
  USES kernel)
# These walk every value of every buffer, which no build type has time to do unoptimised.
set_source_files_properties(expectation.cpp mismatches.cpp reference.cpp snapshots.cpp arena.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)
