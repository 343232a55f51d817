option(TICKWIRE_WINDOW "Give arena-client its window, if SDL2 is there" ON)
if(TICKWIRE_WINDOW)
  pkg_check_modules(SDL2 IMPORTED_TARGET sdl2>=2.0.18)
endif()

tickwire_program(arena-client SOURCES src/bots.c src/main.c src/report.c src/session.c
                 LINK arena_common Tickwire::client Tickwire::settings)

if(TICKWIRE_WINDOW AND TARGET PkgConfig::SDL2)
  file(GLOB window_sources CONFIGURE_DEPENDS src/window/*.c)
  target_sources(arena-client PRIVATE ${window_sources})
  target_link_libraries(arena-client PRIVATE Tickwire::recording PkgConfig::SDL2)
  set_property(GLOBAL PROPERTY ARENA_HAS_WINDOW TRUE)
else()
  message(STATUS "arena-client is built without SDL2, and can only play --headless")
  target_sources(arena-client PRIVATE src/no_window.c)
endif()
