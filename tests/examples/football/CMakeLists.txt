if(NOT TARGET football-rules) # examples-examples reports the skip
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}")
tickwire_tests(LINK football-rules Tickwire::server Tickwire::client)
