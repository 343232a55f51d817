if(NOT TICKWIRE_ARENA)
  return()
endif()

tickwire_tests(LINK arena_match Tickwire::storage Tickwire::recording Tickwire::replication Tickwire::client)
target_link_libraries(arena-bandwidth PRIVATE Tickwire::server TickwireNeeds::enet)
target_link_libraries(arena-journal PRIVATE Tickwire::server)
