kernhone_test(cli SOURCES gpu_test.cpp user.cpp USES kernel)
add_dependencies(test_cli kernhone)
