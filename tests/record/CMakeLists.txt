kernhone_test(record SOURCES mep_test.cpp record_test.cpp USES mep report PRIVATE SQLiteCpp)
