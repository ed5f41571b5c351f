kernhone_library(kernel
  SOURCES body.cpp call_operator.cpp declarations.cpp evaluate.cpp expression.cpp fit.cpp json.cpp kernel.cpp program.cpp range.cpp
          symbol.cpp tokens.cpp toolkit.cpp trial.cpp type.cpp variant.cpp
  USES support)

# The cuda device and the recorder both call the driver.
if(TARGET cuda_headers)
  kernhone_library(cuda_driver SOURCES cuda_driver.cpp)
  target_link_libraries(kernhone_cuda_driver PUBLIC cuda_headers ${CMAKE_DL_LIBS})
endif()
