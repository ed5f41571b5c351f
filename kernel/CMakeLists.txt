kernhone_library(kernel
  SOURCES body.cpp declarations.cpp evaluate.cpp expression.cpp fit.cpp json.cpp kernel.cpp program.cpp range.cpp symbol.cpp tokens.cpp toolkit.cpp
          trial.cpp type.cpp variant.cpp
  USES support)
