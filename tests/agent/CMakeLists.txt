kernhone_test(agent SOURCES exchanges_test.cpp prospects_test.cpp templates_test.cpp USES agent)
