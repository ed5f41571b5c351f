kernhone_test(mep SOURCES synthesis_test.cpp USES mep extractor)
