kernhone_library(patch
  SOURCES edits.cpp host_code.cpp host_helpers.cpp launcher.cpp message.cpp plan.cpp series.cpp source_text.cpp
          splice.cpp
  USES kernel support)
