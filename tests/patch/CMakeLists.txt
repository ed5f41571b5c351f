kernhone_test(patch SOURCES architectures_test.cpp habits_test.cpp host_code_test.cpp launcher_test.cpp links_test.cpp
                            names_test.cpp portability_test.cpp series_test.cpp shield_test.cpp sites_test.cpp verify_test.cpp
              USES patch extractor PRIVATE rapidcheck)
target_compile_definitions(test_patch PRIVATE KERNHONE_CXX="${CMAKE_CXX_COMPILER}")
