kernhone_library(kernel
  SOURCES body.cpp call_operator.cpp declarations.cpp description.cpp directive.cpp evaluate.cpp expression.cpp
          fit.cpp included.cpp json.cpp kernel.cpp literals.cpp opencl_plan.cpp plan_facts.cpp program.cpp range.cpp
          symbol.cpp tokens.cpp toolkit.cpp trial.cpp type.cpp variant.cpp
  USES support)

# A device and a recorder both call each of these.
kernhone_library(hip_library SOURCES hip_library.cpp PRIVATE ${CMAKE_DL_LIBS})
if(TARGET opencl_headers)
  kernhone_library(opencl_library SOURCES opencl_library.cpp)
  target_link_libraries(kernhone_opencl_library PUBLIC opencl_headers ${CMAKE_DL_LIBS})
endif()
if(TARGET cuda_headers)
  kernhone_library(cuda_driver SOURCES cuda_driver.cpp)
  target_link_libraries(kernhone_cuda_driver PUBLIC cuda_headers ${CMAKE_DL_LIBS})
endif()
