kernhone_test(emulator SOURCES estimate_test.cpp findings_test.cpp fixture.cpp run_test.cpp sandbox_test.cpp
              USES devices)
