target_link_libraries(fuzz-client PRIVATE server-helpers)
