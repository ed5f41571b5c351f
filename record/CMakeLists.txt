kernhone_library(record SOURCES record.cpp USES kernel llm PRIVATE SQLiteCpp)
