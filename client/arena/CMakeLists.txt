option(TICKWIRE_WINDOW "Give arena-client its window, if SDL2 is there" ON)
if(TICKWIRE_WINDOW)
  find_package(SDL2 2.0.18 CONFIG QUIET)
endif()

tickwire_program(arena-client SOURCES src/bots.c src/main.c src/report.c src/session.c
                 LINK arena_common Tickwire::client Tickwire::settings)

if(TICKWIRE_WINDOW AND TARGET SDL2::SDL2)
  file(GLOB window_sources CONFIGURE_DEPENDS src/window/*.c)
  target_sources(arena-client PRIVATE ${window_sources})
  target_link_libraries(arena-client PRIVATE Tickwire::recording SDL2::SDL2)
  target_compile_definitions(arena-client PRIVATE SDL_MAIN_HANDLED)
  set_property(GLOBAL PROPERTY ARENA_HAS_WINDOW TRUE)
else()
  message(STATUS "arena-client is built without SDL2, and can only play --headless")
  target_sources(arena-client PRIVATE src/no_window.c)
endif()
