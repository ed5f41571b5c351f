kernhone_test(capture SOURCES capture_test.cpp workspace_test.cpp USES capture patch)

# The test has a driver of its own, in place of kernhone_cuda_driver.
if(TARGET cuda_headers)
  kernhone_test(recorder
    SOURCES recorder_test.cpp ../../capture/recorder/cuda_runtime.cpp
    USES capture camera PRIVATE cuda_headers)
endif()
