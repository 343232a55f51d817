# How the project's own libraries and programs are declared.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

if(MSVC)
  add_compile_options(/W3 /utf-8 $<$<BOOL:${TICKWIRE_WERROR}>:/WX>
                      $<$<COMPILE_LANG_AND_ID:C,MSVC>:/experimental:c11atomics>)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra $<$<BOOL:${TICKWIRE_WERROR}>:-Werror>)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX __USE_MINGW_ANSI_STDIO=1)
  # As on Linux. Windows gives 1 or 2 MiB.
  add_link_options($<IF:$<BOOL:${MSVC}>,/STACK:8388608,LINKER:--stack=8388608>)
endif()
if(TICKWIRE_SANITIZE)
  add_compile_options(-fsanitize=${TICKWIRE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TICKWIRE_SANITIZE})
endif()
if(TICKWIRE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

# What a game's own code needs of its compiler.
function(tickwire_pass_on_requirements target scope)
  # A fused multiply-add rounds differently, so machines would disagree. MSVC makes none unasked.
  target_compile_options(${target} ${scope} $<$<NOT:$<BOOL:${MSVC}>>:-ffp-contract=off>
                         $<$<AND:$<BOOL:${MSVC}>,$<C_COMPILER_ID:Clang>>:/clang:-ffp-contract=off>)
  target_compile_features(${target} ${scope} c_std_11)
  if(NOT WIN32)
    target_link_libraries(${target} ${scope} m) # for the inline functions of math.h
  endif()
endfunction()

function(tickwire_strict_warnings target)
  if(MSVC)
    return()
  endif()
  target_compile_options(${target} PRIVATE -Wpedantic -Wconversion -Wshadow -Wvla -Wformat=2
                         $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>)
  if(MINGW)
    target_compile_options(${target} PRIVATE -Wno-float-conversion) # its isnan and signbit give it
  endif()
endfunction()

# A game that uses only some targets need not have the others' libraries, so as a subproject a
# target whose needs are not met is left out.
function(tickwire_check_needs name out_met)
  set(${out_met} TRUE PARENT_SCOPE)
  foreach(need IN LISTS ARGN)
    if(NOT need MATCHES "::" OR TARGET ${need})
      continue()
    endif()
    if(PROJECT_IS_TOP_LEVEL)
      message(FATAL_ERROR "${name} needs ${need}, which was not found. "
                          "docs/installing.md lists the packages to install.")
    endif()
    message(STATUS "Tickwire: leaving out ${name}, which needs ${need}")
    set(${out_met} FALSE PARENT_SCOPE)
    return()
  endforeach()
endfunction()

# tickwire_library(NAME [PUBLIC modules...] [PRIVATE modules...] [LINK libraries...]
#                  [EXCLUDE regex of sources to leave out])
#
# Declares Tickwire::NAME from the current folder:
#   include/tickwire/   the public headers
#   internal/NAME/      headers for the modules that name this one, and for tests
#   src/                the rest
# A module sees only base and the modules that it names, so an include against the layers
# cannot compile. With BUILD_SHARED_LIBS, Tickwire::NAME stands for the one shared library.
function(tickwire_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "PUBLIC;PRIVATE;LINK")
  set(target tickwire_${name})
  set(needs ${arg_PUBLIC} ${arg_PRIVATE})
  list(TRANSFORM needs PREPEND Tickwire::)
  tickwire_check_needs(${name} met ${needs} ${arg_LINK})
  if(NOT met)
    return()
  endif()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  add_library(${target} STATIC ${sources})
  set(offered ${target})
  if(BUILD_SHARED_LIBS)
    set(offered ${target}_api)
    add_library(${offered} INTERFACE)
    target_link_libraries(${offered} INTERFACE tickwire_shared)
  endif()
  add_library(Tickwire::${name} ALIAS ${offered})
  set_target_properties(${offered} PROPERTIES EXPORT_NAME ${name})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME tickwire-${name}
    C_VISIBILITY_PRESET hidden
    TICKWIRE_INTERNAL ${CMAKE_CURRENT_SOURCE_DIR}/internal
    TICKWIRE_PUBLIC "${arg_PUBLIC}"
    TICKWIRE_PRIVATE "${arg_PRIVATE}"
    TICKWIRE_LINK "${arg_LINK}")
  if(NOT EMSCRIPTEN)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  if(NOT WIN32 AND NOT EMSCRIPTEN)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endif()
  if(NOT MSVC)
    set_source_files_properties(src/symbols.c PROPERTIES COMPILE_OPTIONS -Wno-missing-prototypes)
  endif()
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE internal src ${PROJECT_SOURCE_DIR}/base/internal)
  foreach(scope PUBLIC PRIVATE)
    foreach(module IN LISTS arg_${scope})
      target_link_libraries(${target} ${scope} tickwire_${module})
      target_include_directories(${target} PRIVATE
                                 $<TARGET_PROPERTY:tickwire_${module},TICKWIRE_INTERNAL>)
    endforeach()
  endforeach()
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  tickwire_strict_warnings(${target})
  set_property(GLOBAL APPEND PROPERTY TICKWIRE_MODULES ${name})
endfunction()

# tickwire_program(NAME SOURCES files... LINK targets...): a program that is installed.
function(tickwire_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  set(needs ${arg_LINK})
  list(TRANSFORM needs REPLACE "^tickwire_" "Tickwire::")
  tickwire_check_needs(${name} met ${needs})
  if(NOT met)
    return()
  endif()

  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  tickwire_strict_warnings(${name})
  set_property(GLOBAL APPEND PROPERTY TICKWIRE_PROGRAMS ${name})
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
function(tickwire_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
