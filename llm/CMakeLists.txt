kernhone_library(llm SOURCES address.cpp anthropic.cpp command.cpp complaint.cpp folder.cpp http.cpp model.cpp
                             openai.cpp protocol.cpp reply.cpp secrets.cpp service.cpp stream.cpp
                 USES support PRIVATE CURL::libcurl)
