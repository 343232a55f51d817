target_link_libraries(fuzz-server PRIVATE server-helpers)
