cmake_minimum_required(VERSION 3.21)
project(football C CXX)
find_package(Tickwire REQUIRED COMPONENTS client server settings)
find_package(SDL2 2.0.18 REQUIRED CONFIG)
find_package(box2d 2.4.1 REQUIRED CONFIG)

# The game, with no window and no network.
add_library(football-rules STATIC bot.c driving.c match.c physics.cpp rules.c)
target_include_directories(football-rules PUBLIC .)
target_link_libraries(football-rules PRIVATE box2d::box2d)
target_compile_features(football-rules PRIVATE cxx_std_17)
tickwire_schema(football-rules football.schema)

add_executable(football main.c screen.c session.c)
target_link_libraries(football PRIVATE football-rules Tickwire::client Tickwire::server
                                       Tickwire::settings SDL2::SDL2)
target_compile_definitions(football PRIVATE SDL_MAIN_HANDLED)
