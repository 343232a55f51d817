cmake_minimum_required(VERSION 3.21)
project(balls C)
find_package(Tickwire REQUIRED COMPONENTS ecs settings)
find_package(SDL2 2.0.18 REQUIRED CONFIG)

add_executable(balls main.c systems.c window.c)
target_link_libraries(balls PRIVATE Tickwire::ecs Tickwire::settings SDL2::SDL2)
target_compile_definitions(balls PRIVATE SDL_MAIN_HANDLED)
tickwire_schema(balls balls.schema)
