target_include_directories(fuzz-enet_filter PRIVATE ${PROJECT_SOURCE_DIR}/common/transport/src)
target_link_libraries(fuzz-enet_filter PRIVATE TickwireNeeds::enet TickwireNeeds::sodium)
