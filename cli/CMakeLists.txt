add_executable(kernhone check.cpp doctor.cpp extract.cpp list.cpp main.cpp optimize.cpp patterns.cpp progress.cpp prompts.cpp
                        report.cpp)
kernhone_program(kernhone)
target_compile_definitions(kernhone PRIVATE KERNHONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernhone PRIVATE kernhone_agent kernhone_report CLI11::CLI11)
