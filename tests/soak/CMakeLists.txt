if(TARGET arena_match)
  tickwire_tests(LINK arena_match tickwire_server tickwire_client)
endif()
