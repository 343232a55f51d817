tickwire_program(tickwire-gen SOURCES main.c names.c header.c json.c tables.c LINK tickwire_proto tickwire_settings)
target_include_directories(tickwire-gen PRIVATE ../../base/internal ../../proto/internal)
if(EMSCRIPTEN) # it runs under Node, on the build machine's files
  target_link_options(tickwire-gen PRIVATE -O1 -sNODERAWFS -sSINGLE_FILE -sEXIT_RUNTIME
                      -sALLOW_MEMORY_GROWTH)
endif()
set_target_properties(tickwire-gen PROPERTIES EXPORT_NAME gen)
add_executable(Tickwire::gen ALIAS tickwire-gen)
