if(NOT TICKWIRE_ARENA)
  return()
endif()

tickwire_tests(LINK arena_match Tickwire::storage Tickwire::recording Tickwire::replication Tickwire::client)
