kernhone_test(cli SOURCES builds_test.cpp cleanliness_test.cpp functor_test.cpp gpu_test.cpp job.cpp job_test.cpp
                          oracle_test.cpp release_test.cpp repair_test.cpp search_test.cpp user.cpp
              USES kernel PRIVATE SQLiteCpp)
add_dependencies(test_cli kernhone)
