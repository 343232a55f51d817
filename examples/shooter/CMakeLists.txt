cmake_minimum_required(VERSION 3.21)
project(shooter C)
find_package(Tickwire REQUIRED COMPONENTS client server settings storage)
find_package(SDL2 2.0.18 REQUIRED CONFIG)

add_executable(shooter combat.c controls.c main.c motion.c rules.c screen.c session.c spawning.c)
target_link_libraries(shooter PRIVATE Tickwire::client Tickwire::server Tickwire::settings
                                      Tickwire::storage SDL2::SDL2)
target_compile_definitions(shooter PRIVATE SDL_MAIN_HANDLED)
tickwire_schema(shooter shooter.schema)
tickwire_embed(shooter shooter.prefabs built_in_prefabs)
