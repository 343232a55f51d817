# Natively, the server that the pages' tests step. scripts/test-web runs those.
if(NOT EMSCRIPTEN)
  if(TICKWIRE_ARENA)
    add_executable(stepped-arena EXCLUDE_FROM_ALL stepped_arena.c)
    target_link_libraries(stepped-arena PRIVATE test_support arena_match Tickwire::websocket)
    set_target_properties(stepped-arena PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  endif()
  return()
endif()

# The suites that pin results, run as WebAssembly under Node.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(tests ${PROJECT_SOURCE_DIR}/tests)
add_library(test_support STATIC ../support/checks.c ../support/files.c ../support/heap.c
                                ../support/posix/folders.c)
target_include_directories(test_support PUBLIC ${tests} ${PROJECT_SOURCE_DIR}/base/internal)
target_link_libraries(test_support PUBLIC tickwire_storage PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE)
target_link_options(test_support PUBLIC -O1 -sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME)

function(web_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

web_test(arena-match ../arena/match_test.c ../arena/fixture.c)
target_link_libraries(arena-match PRIVATE arena_match)

web_test(common-ecs-schedule ../common/ecs/schedule_test.c ../common/ecs/sample_game.c
         ../common/ecs/fixture.c)
target_include_directories(common-ecs-schedule PRIVATE ${PROJECT_SOURCE_DIR}/common/ecs/internal
                           ${PROJECT_SOURCE_DIR}/proto/internal)
tickwire_schema(common-ecs-schedule ../common/ecs/game.schema)

web_test(base-math ../base/math_test.c)
