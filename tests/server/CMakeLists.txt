tickwire_tests(LINK tickwire_server tickwire_client tickwire_storage)
target_link_libraries(server-enet PRIVATE TickwireNeeds::enet)
