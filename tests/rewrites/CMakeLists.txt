kernhone_test(rewrites SOURCES analysis_test.cpp launches.cpp loops_test.cpp points_test.cpp
              USES devices rewrites extractor replay)
