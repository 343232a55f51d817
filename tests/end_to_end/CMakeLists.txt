if(NOT TICKWIRE_ARENA)
  return()
endif()

get_property(has_window GLOBAL PROPERTY ARENA_HAS_WINDOW)
add_compile_definitions(HAS_WINDOW=$<BOOL:${has_window}>)
tickwire_tests(LINK arena_match Tickwire::server Tickwire::client TickwireNeeds::jansson
               PROGRAMS arena-server arena-client tickwire-replay)
