kernhone_library(report SOURCES html.cpp report.cpp USES record)
