kernhone_library(patterns SOURCES adapt.cpp coined.cpp privacy.cpp rank.cpp situation.cpp store.cpp USES kernel support PRIVATE SQLiteCpp)
