target_include_directories(fuzz-channel PRIVATE ${PROJECT_SOURCE_DIR}/common/channel/src)
target_link_libraries(fuzz-channel PRIVATE PkgConfig::SODIUM)
tickwire_link_objects(fuzz-channel channel)
