# Each NAME_fuzz.c is a libFuzzer target when TICKWIRE_FUZZ is on. Otherwise it is a test that
# replays corpus/NAME.
get_property(modules GLOBAL PROPERTY TICKWIRE_MODULES)
list(TRANSFORM modules PREPEND tickwire_)

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
foreach(source IN LISTS targets)
  string(REGEX REPLACE "^.*/(.*)_fuzz\\.c$" "\\1" name ${source})
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE test_support ${modules})
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.schema)
    tickwire_schema(fuzz-${name} ${name}.schema)
  endif()
  # For what else a target needs: sources, libraries.
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)

  if(TICKWIRE_FUZZ)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz-${name} PRIVATE replay_corpus.c)
    tickwire_test(fuzz-${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endforeach()
