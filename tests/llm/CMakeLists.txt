kernhone_test(llm SOURCES model_test.cpp service_test.cpp USES llm)
