kernhone_test(repair SOURCES repair_test.cpp USES repair)
