# emcc takes longer to start than most files take to compile. This has its clang compile them
# directly, with the flags that `emcc --cflags` gives for that purpose. emcc still links.
if(NOT TICKWIRE_EMSCRIPTEN_FLAGS)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -v ERROR_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "clang version ([0-9]+).*InstalledDir: ([^\n]+)" about "${about}")
  find_program(TICKWIRE_EMSCRIPTEN_CLANG NAMES clang-${CMAKE_MATCH_1} clang PATHS ${CMAKE_MATCH_2}
               NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  execute_process(COMMAND ${CMAKE_C_COMPILER} --cflags OUTPUT_VARIABLE flags
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(TICKWIRE_EMSCRIPTEN_FLAGS "${flags}" CACHE INTERNAL "")
endif()
string(REPLACE "<CMAKE_C_COMPILER>" "${TICKWIRE_EMSCRIPTEN_CLANG} ${TICKWIRE_EMSCRIPTEN_FLAGS}"
       CMAKE_C_COMPILE_OBJECT "${CMAKE_C_COMPILE_OBJECT}")
