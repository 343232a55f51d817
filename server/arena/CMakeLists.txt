add_library(arena_match STATIC src/combat.c src/contacts.c src/fighter.c src/match.c src/players.c
                               src/scoreboard.c)
target_include_directories(arena_match PUBLIC include)
target_link_libraries(arena_match PUBLIC arena_common Tickwire::server)
tickwire_strict_warnings(arena_match)

if(NOT EMSCRIPTEN)
  tickwire_program(arena-server SOURCES src/main.c LINK arena_match Tickwire::ops)
endif()
