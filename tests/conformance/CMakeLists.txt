tickwire_tests(LINK tickwire_replication common-replication-simulation-helpers)
target_link_libraries(conformance-session PRIVATE server-helpers)
