kernhone_library(runner
  SOURCES aliasing.cpp baseline.cpp cases.cpp cleanliness.cpp compilers.cpp diagnose.cpp diagnosis.cpp full_size.cpp
          gpu_pool.cpp halves.cpp judge.cpp launch_shapes.cpp nsight.cpp observe.cpp occupancy.cpp precedents.cpp
          probe_data.cpp probes.cpp protocol.cpp pruning.cpp roles.cpp roofline.cpp runner.cpp sanitizer.cpp serve.cpp
          shared_turn.cpp sizes.cpp slurm.cpp statements.cpp stopwatch.cpp supervised.cpp survey.cpp widen.cpp
          worker.cpp
  USES devices extractor replay)
set_source_files_properties(probe_data.cpp widen.cpp PROPERTIES COMPILE_OPTIONS -O2)
