find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

if(WIN32)
  file(GLOB support_sources CONFIGURE_DEPENDS support/*.c support/windows/*.c)
  file(STRINGS windows/excluded.txt not_built REGEX "^[a-z]")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS windows/excluded.txt)
  if(TICKWIRE_ENET)
    list(FILTER not_built EXCLUDE REGEX "^[^ ]+ +enet ")
  endif()
  list(TRANSFORM not_built REPLACE " .*" "")
  list(JOIN not_built "|" not_built)
else()
  file(GLOB support_sources CONFIGURE_DEPENDS support/*.c support/posix/*.c)
endif()
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC tickwire_proto PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE
                           SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

if(MINGW) # cmocka's messages are declared with Microsoft's formats
  target_compile_options(test_support PUBLIC -Wno-format -Wno-format-extra-args)
endif()

# Tests may look inside any module.
get_property(modules GLOBAL PROPERTY TICKWIRE_MODULES)
foreach(module IN LISTS modules)
  get_target_property(internal tickwire_${module} TICKWIRE_INTERNAL)
  target_include_directories(test_support PUBLIC ${internal})
  if(BUILD_SHARED_LIBS) # which exports none of that
    target_link_libraries(test_support PUBLIC tickwire_${module})
  endif()
endforeach()
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})

# tickwire_test(NAME [ARGUMENTS...]): runs that program, unless it is not built for this system.
function(tickwire_test name)
  if(WIN32 AND name MATCHES "^(${not_built})$")
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL TRUE)
    return()
  endif()
  add_test(NAME ${name} COMMAND ${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# tickwire_tests([LINK targets...] [PROGRAMS programs that the tests start...])
#
# Makes a program of each NAME_test.c in the current folder. The target is the path below tests/,
# with dashes: common/ecs/query_test.c is `common-ecs-query`. The folder's other .c files and its
# .schema files are helpers that all of them link.
function(tickwire_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "LINK;PROGRAMS")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE "/" "-" prefix ${folder})
  file(GLOB suites CONFIGURE_DEPENDS *_test.c)
  file(GLOB helpers CONFIGURE_DEPENDS *.c)
  file(GLOB schemas CONFIGURE_DEPENDS *.schema)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")

  set(libraries test_support ${arg_LINK})
  if(helpers OR schemas)
    add_library(${prefix}-helpers STATIC EXCLUDE_FROM_ALL ${helpers})
    target_link_libraries(${prefix}-helpers PUBLIC ${libraries})
    foreach(schema IN LISTS schemas)
      tickwire_schema(${prefix}-helpers ${schema})
    endforeach()
    set(libraries ${prefix}-helpers)
  endif()

  foreach(suite IN LISTS suites)
    get_filename_component(name ${suite} NAME_WE)
    string(REGEX REPLACE "_test$" "" name ${prefix}-${name})
    add_executable(${name} ${suite})
    target_link_libraries(${name} PRIVATE ${libraries})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
    if(arg_PROGRAMS)
      add_dependencies(${name} ${arg_PROGRAMS})
    endif()
    tickwire_test(${name})
  endforeach()
endfunction()

if(NOT TARGET TickwireNeeds::enet) # for the suites that are then left out
  add_library(TickwireNeeds::enet INTERFACE IMPORTED)
endif()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
