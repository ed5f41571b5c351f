kernhone_test(kernel SOURCES program_test.cpp syntax_test.cpp USES kernel PRIVATE rapidcheck)
