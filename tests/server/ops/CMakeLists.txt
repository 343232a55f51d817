add_executable(dots-server EXCLUDE_FROM_ALL game/dots_server.c)
target_link_libraries(dots-server PRIVATE tickwire_ops)
target_compile_definitions(dots-server PRIVATE _GNU_SOURCE)
tickwire_schema(dots-server game/dots.schema)

tickwire_tests(LINK tickwire_ops tickwire_client TickwireNeeds::jansson TickwireNeeds::civetweb
               PROGRAMS dots-server tickwire-replay)
