kernhone_library(tuner SOURCES space.cpp surrogate.cpp t4.cpp tuner.cpp USES kernel support)
