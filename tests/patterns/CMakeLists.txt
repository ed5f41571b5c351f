kernhone_test(patterns SOURCES patterns_test.cpp USES patterns PRIVATE SQLiteCpp)
