cmake_minimum_required(VERSION 3.21)
project(Tickwire VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Entities, replication and replays for multiplayer games")

option(TICKWIRE_ARENA "Build arena, the reference game" ${PROJECT_IS_TOP_LEVEL})
option(TICKWIRE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TICKWIRE_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TICKWIRE_INSTALL "Make the rules that install it" ${PROJECT_IS_TOP_LEVEL})
option(TICKWIRE_FUZZ "Build the fuzz targets with libFuzzer (clang)" OFF)
option(TICKWIRE_WERROR "Treat warnings as errors" OFF)
set(TICKWIRE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/TickwireDependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/TickwireEmbed.cmake)
include(cmake/TickwireSchema.cmake)

# Layers point one way: base <- proto <- common <- server, client.
set(folders base proto common/ecs common/settings common/storage common/replication
            common/recording common/transport common/websocket
            common/channel server client server/ops tools)
if(TICKWIRE_ARENA)
  list(APPEND folders proto/arena common/arena server/arena client/arena)
endif()
if(TICKWIRE_TESTS)
  enable_testing()
  list(APPEND folders tests)
endif()
if(TICKWIRE_BENCH)
  list(APPEND folders bench)
endif()
if(NOT PROJECT_IS_TOP_LEVEL AND NOT TICKWIRE_INSTALL AND NOT TICKWIRE_ARENA AND NOT TICKWIRE_TESTS)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL TRUE) # a game builds only what it links
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
if(NOT EMSCRIPTEN)
  include(cmake/SharedLibrary.cmake)
endif()

if(TICKWIRE_INSTALL)
  include(cmake/Install.cmake)
endif()
