target_include_directories(fuzz-datagram PRIVATE ${PROJECT_SOURCE_DIR}/common/transport/src)
target_link_libraries(fuzz-datagram PRIVATE TickwireNeeds::enet TickwireNeeds::sodium)
