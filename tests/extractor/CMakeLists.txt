kernhone_test(extractor SOURCES commands_test.cpp extract_test.cpp facts_test.cpp functor_test.cpp
                                opencl_sites_test.cpp rules_test.cpp units_test.cpp
              USES extractor)
