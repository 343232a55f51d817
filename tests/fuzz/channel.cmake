target_include_directories(fuzz-channel PRIVATE ${PROJECT_SOURCE_DIR}/common/channel/src)
target_link_libraries(fuzz-channel PRIVATE TickwireNeeds::sodium)
