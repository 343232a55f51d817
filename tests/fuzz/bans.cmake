target_include_directories(fuzz-bans PRIVATE ${PROJECT_SOURCE_DIR}/common/channel/src)
target_link_libraries(fuzz-bans PRIVATE TickwireNeeds::sodium)
