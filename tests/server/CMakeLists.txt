tickwire_tests(LINK tickwire_server tickwire_client tickwire_storage)
target_link_libraries(server-enet PRIVATE TickwireNeeds::enet)
target_include_directories(server-followers PRIVATE ${PROJECT_SOURCE_DIR}/server/src)
