kernhone_test(support SOURCES support_test.cpp USES support)
