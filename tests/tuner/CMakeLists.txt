kernhone_test(tuner SOURCES measure_test.cpp tuner_test.cpp USES mep runner tuner)
add_dependencies(test_tuner kernhone)
