cmake_minimum_required(VERSION 3.21)
project(coins C)

if(EMSCRIPTEN) # for step 7
  find_package(Tickwire REQUIRED COMPONENTS client)
  add_executable(coins-page browser.c)
  target_link_libraries(coins-page PRIVATE Tickwire::client)
  tickwire_schema(coins-page coins.schema)
  tickwire_page(coins-page FILES index.html)
  return()
endif()

find_package(Tickwire REQUIRED COMPONENTS ops client)

add_executable(coins-server server.c)
target_link_libraries(coins-server PRIVATE Tickwire::ops)
tickwire_schema(coins-server coins.schema)

add_executable(coins-client client.c)
target_link_libraries(coins-client PRIVATE Tickwire::client)
tickwire_schema(coins-client coins.schema)
