kernhone_library(report SOURCES html.cpp kernel_section.cpp markup.cpp plots.cpp report.cpp USES record)
kernhone_embed(kernhone_report report_files report/style.css)
