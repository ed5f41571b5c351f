kernhone_library(agent
  SOURCES discover.cpp includes.cpp optimize.cpp project_file.cpp prompts.cpp rounds.cpp run.cpp search.cpp sources.cpp
          synthesise.cpp
  USES llm mep patch patterns record repair rewrites runner tuner)
target_include_directories(kernhone_agent SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
kernhone_embed(kernhone_agent prompt_files prompts/directions.md prompts/kernel.md prompts/propose.md
               prompts/repair.md prompts/system.md prompts/workload.md)
