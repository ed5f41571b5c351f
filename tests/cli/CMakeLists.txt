kernhone_test(cli SOURCES cleanliness_test.cpp gpu_test.cpp job_test.cpp oracle_test.cpp user.cpp USES kernel)
add_dependencies(test_cli kernhone)
