kernhone_test(tuner SOURCES diagnosis_test.cpp measure_test.cpp tuner_test.cpp USES mep runner tuner)
add_dependencies(test_tuner kernhone)
