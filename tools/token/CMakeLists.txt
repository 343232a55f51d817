if(EMSCRIPTEN)
  return()
endif()

tickwire_program(tickwire-token SOURCES main.c LINK tickwire_channel tickwire_settings)
