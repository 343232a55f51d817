cmake_minimum_required(VERSION 3.21)
project(balls C)
find_package(Tickwire REQUIRED COMPONENTS ecs settings)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SDL2 REQUIRED IMPORTED_TARGET sdl2)

add_executable(balls main.c systems.c window.c)
target_link_libraries(balls PRIVATE Tickwire::ecs Tickwire::settings PkgConfig::SDL2)
tickwire_schema(balls balls.schema)
