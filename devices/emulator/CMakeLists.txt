find_package(Boost REQUIRED CONFIG COMPONENTS context)

# What runs for each access of a kernel is optimised in every build type.
add_library(kernhone_emulator_core OBJECT areas.cpp census.cpp counter.cpp footprints.cpp inspector.cpp
                                          machine.cpp meeting.cpp sampler.cpp threads.cpp trace.cpp)
kernhone_options(kernhone_emulator_core)
target_compile_options(kernhone_emulator_core PRIVATE -O2)
target_link_libraries(kernhone_emulator_core PRIVATE fmt::fmt Boost::headers)

target_sources(kernhone_devices PRIVATE backend.cpp compile.cpp estimate.cpp execute.cpp findings.cpp flow.cpp
                                        gpus.cpp instrument.cpp ir.cpp mapping.cpp module.cpp print.cpp sandbox.cpp
                                        schedule.cpp translate.cpp $<TARGET_OBJECTS:kernhone_emulator_core>)
target_link_libraries(kernhone_devices PRIVATE Boost::context)

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/*)
add_library(kernhone_emulator_headers OBJECT)
kernhone_options(kernhone_emulator_headers)
kernhone_embed(kernhone_emulator_headers emulator_headers ${headers})
target_sources(kernhone_devices PRIVATE $<TARGET_OBJECTS:kernhone_emulator_headers>)
