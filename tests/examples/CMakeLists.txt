# Builds the examples against this tree, so that the warnings, the sanitizers and clang-tidy cover
# them. scripts/test-install builds them as a user does.

# The targets exist already, so find_package(Tickwire) has nothing to do.
set(Tickwire_DIR ${CMAKE_CURRENT_BINARY_DIR})
file(CONFIGURE OUTPUT TickwireConfig.cmake CONTENT "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

set(examples tutorial)
set(programs coins-server coins-client)
find_package(SDL2 2.0.18 CONFIG QUIET)
if(SDL2_FOUND)
  list(APPEND examples balls shooter)
  list(APPEND programs balls shooter)
endif()
if(SDL2_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT TICKWIRE_FUZZ)
  find_package(box2d 2.4.1 CONFIG QUIET)
endif()
if(box2d_FOUND)
  include(CheckLanguage)
  check_language(CXX)
endif()
if(box2d_FOUND AND CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}") # such as --coverage, which the linker needs too
  list(APPEND examples football)
  list(APPEND programs football-rules football)
endif()

foreach(example IN LISTS examples)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/${example} ${example}-build)
endforeach()
foreach(program IN LISTS programs)
  tickwire_strict_warnings(${program})
endforeach()

add_compile_definitions(HAS_SDL=$<BOOL:${SDL2_FOUND}> HAS_BOX2D=$<TARGET_EXISTS:football>
                        EXAMPLES_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
tickwire_tests(PROGRAMS ${programs} tickwire-replay)
add_dependencies(examples-python tickwire_shared arena-server)
target_compile_definitions(examples-python PRIVATE LIBRARY="$<TARGET_FILE:tickwire_shared>")
if(TICKWIRE_SANITIZE) # Python cannot load a library that needs a sanitizer
  set_tests_properties(examples-python PROPERTIES DISABLED TRUE)
endif()
