cmake_minimum_required(VERSION 3.21)
project(coins C)
find_package(Tickwire REQUIRED COMPONENTS ops client)

add_executable(coins-server server.c)
target_link_libraries(coins-server PRIVATE Tickwire::ops)
tickwire_schema(coins-server coins.schema)

add_executable(coins-client client.c)
target_link_libraries(coins-client PRIVATE Tickwire::client)
tickwire_schema(coins-client coins.schema)
