kernhone_library(llm SOURCES anthropic.cpp command.cpp folder.cpp http.cpp model.cpp openai.cpp reply.cpp
                             service.cpp
                 USES support PRIVATE CURL::libcurl)
