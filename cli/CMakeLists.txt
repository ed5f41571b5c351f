add_executable(kernhone check.cpp doctor.cpp extract.cpp list.cpp main.cpp optimize.cpp patterns.cpp progress.cpp prompts.cpp
                        report.cpp self_test.cpp stop.cpp tune_ahead.cpp)
kernhone_program(kernhone)
kernhone_embed(kernhone example_files examples/cosine/Makefile examples/cosine/cosine.hip examples/markov/Makefile
               examples/markov/markov.c examples/markov/markov.cl)
target_compile_definitions(kernhone PRIVATE KERNHONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernhone PRIVATE kernhone_agent kernhone_jit_core kernhone_report CLI11::CLI11)
add_dependencies(kernhone kernhone_jit)
