kernhone_library(patterns SOURCES adapt.cpp privacy.cpp rank.cpp situation.cpp store.cpp USES kernel support PRIVATE SQLiteCpp)
