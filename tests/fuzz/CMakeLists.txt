# scripts/fuzz builds these with libFuzzer. Here they only get the warnings and the lint that the rest does.
add_library(kernhone_fuzzers OBJECT mep_fuzzer.cpp variant_fuzzer.cpp)
kernhone_options(kernhone_fuzzers)
target_compile_options(kernhone_fuzzers PRIVATE -O0)
target_link_libraries(kernhone_fuzzers PRIVATE kernhone_support)
