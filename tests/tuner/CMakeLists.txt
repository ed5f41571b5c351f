kernhone_test(tuner SOURCES tuner_test.cpp USES tuner)
