kernhone_library(patch
  SOURCES architectures.cpp attribution.cpp branches.cpp comparison.cpp compilation.cpp configuration.cpp demands.cpp
          edits.cpp fence.cpp habits.cpp opencl_change.cpp opencl_host.cpp
          host_code.cpp host_helpers.cpp indentation.cpp launcher.cpp links.cpp message.cpp mirror.cpp names.cpp
          operator_body.cpp plan.cpp portability.cpp resolution.cpp series.cpp shield.cpp source_text.cpp splice.cpp
          verify.cpp workspace.cpp
  USES capture kernel support)
