kernhone_library(patch
  SOURCES attribution.cpp edits.cpp host_code.cpp host_helpers.cpp launcher.cpp message.cpp plan.cpp series.cpp source_text.cpp
          links.cpp mirror.cpp operator_body.cpp splice.cpp verify.cpp workspace.cpp
  USES capture kernel support)
