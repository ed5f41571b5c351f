kernhone_library(repair SOURCES diagnose.cpp fixes.cpp USES kernel support)
