cmake_minimum_required(VERSION 3.21)
project(shooter C)
find_package(Tickwire REQUIRED COMPONENTS client server settings storage)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SDL2 REQUIRED IMPORTED_TARGET sdl2>=2.0.18)

add_executable(shooter combat.c controls.c main.c motion.c rules.c screen.c session.c spawning.c)
target_link_libraries(shooter PRIVATE Tickwire::client Tickwire::server Tickwire::settings
                                      Tickwire::storage PkgConfig::SDL2)
tickwire_schema(shooter shooter.schema)
tickwire_embed(shooter shooter.prefabs built_in_prefabs)
