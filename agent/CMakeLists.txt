kernhone_library(agent
  SOURCES candidate.cpp commands.cpp discover.cpp dispatch.cpp elsewhere.cpp exchanges.cpp finish.cpp history.cpp
          includes.cpp lessons.cpp optimize.cpp plan.cpp prepare.cpp project_file.cpp prompts.cpp prospects.cpp
          rounds.cpp run.cpp search.cpp search_kernels.cpp sources.cpp subset.cpp synthesise.cpp task.cpp templates.cpp
  USES llm mep patch patterns record repair rewrites runner tuner)
target_include_directories(kernhone_agent SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
kernhone_embed(kernhone_agent prompt_files prompts/directions.md prompts/functor.md prompts/hip.md prompts/kernel.md
               prompts/mend.md prompts/opencl.md
               prompts/propose.md prompts/repair.md prompts/repeated.md prompts/system.md prompts/workload.md)
