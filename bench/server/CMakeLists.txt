if(NOT TARGET arena_match)
  return()
endif()
add_executable(bench-server main.c crowd.c floor.c measure.c resting.c scaling.c scenario.c tick.c)
target_link_libraries(bench-server PRIVATE arena_match tickwire_server tickwire_client
                      tickwire_settings TickwireNeeds::enet TickwireNeeds::sodium m)
target_include_directories(bench-server PRIVATE
                           $<TARGET_PROPERTY:tickwire_base,TICKWIRE_INTERNAL>)
tickwire_strict_warnings(bench-server)
