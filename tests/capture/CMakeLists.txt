kernhone_test(capture SOURCES capture_test.cpp workspace_test.cpp USES capture patch)
