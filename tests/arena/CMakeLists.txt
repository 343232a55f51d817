if(TARGET arena_match)
  tickwire_tests(LINK arena_match Tickwire::storage)
endif()
