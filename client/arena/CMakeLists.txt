option(TICKWIRE_WINDOW "Give arena-client its window, if SDL2 is there" ON)
if(TICKWIRE_WINDOW)
  tickwire_find_library(sdl2 VERSION 2.0.18 PKG_CONFIG sdl2 PACKAGE SDL2
                        TARGETS SDL2::SDL2 SDL2::SDL2-static)
endif()

tickwire_program(arena-client SOURCES src/bots.c src/main.c src/report.c src/session.c
                 LINK arena_common Tickwire::client Tickwire::settings)

if(TICKWIRE_WINDOW AND TARGET TickwireNeeds::sdl2)
  file(GLOB window_sources CONFIGURE_DEPENDS src/window/*.c)
  target_sources(arena-client PRIVATE ${window_sources})
  target_link_libraries(arena-client PRIVATE Tickwire::recording TickwireNeeds::sdl2)
  set_property(GLOBAL PROPERTY ARENA_HAS_WINDOW TRUE)
else()
  message(STATUS "arena-client is built without SDL2, and can only play --headless")
  target_sources(arena-client PRIVATE src/no_window.c)
endif()
