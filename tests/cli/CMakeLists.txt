kernhone_test(cli SOURCES architectures_test.cpp browser_test.cpp builds_test.cpp cleanliness_test.cpp cluster_test.cpp
                          functor_test.cpp gpu_test.cpp hip_test.cpp job.cpp job_test.cpp night_test.cpp opencl_test.cpp
                          oracle_test.cpp release_test.cpp repair_test.cpp search_test.cpp user.cpp
              USES record PRIVATE SQLiteCpp)
add_dependencies(test_cli kernhone)
