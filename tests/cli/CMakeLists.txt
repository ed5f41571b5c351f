kernhone_test(cli SOURCES builds_test.cpp cleanliness_test.cpp gpu_test.cpp job_test.cpp oracle_test.cpp user.cpp USES kernel)
add_dependencies(test_cli kernhone)
