if(EMSCRIPTEN)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")

# All but main, so that tests and fuzzers can call it.
add_library(replay_commands STATIC ${sources})
target_include_directories(replay_commands PUBLIC .)
target_link_libraries(replay_commands PUBLIC tickwire_recording tickwire_server tickwire_client
                                             tickwire_settings tickwire_storage tickwire_websocket)
tickwire_strict_warnings(replay_commands)

tickwire_program(tickwire-replay SOURCES main.c LINK replay_commands)
