target_link_libraries(fuzz-csv PRIVATE replay_commands)
tickwire_schema(fuzz-csv ../common/recording/sample.schema)
