kernhone_library(rewrites
  SOURCES analysis.cpp atomics.cpp coarsen.cpp contraction.cpp dependence.cpp flow.cpp frame.cpp indices.cpp
          opencl.cpp padding.cpp polynomial.cpp printer.cpp recurrence.cpp registers.cpp rewrites.cpp sample.cpp
          separation.cpp syntax.cpp teams.cpp tiles.cpp vectors.cpp writer.cpp
  USES kernel)
# It runs once for each kernel, in milliseconds, so optimising it would only lengthen the build.
target_compile_options(kernhone_rewrites PRIVATE -O0)
