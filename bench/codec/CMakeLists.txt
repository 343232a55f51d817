add_executable(bench-codec main.c plain.c scene.c)
target_link_libraries(bench-codec PRIVATE tickwire_recording tickwire_replication m)
target_include_directories(bench-codec PRIVATE ${PROJECT_SOURCE_DIR}/base/internal
                                               ${PROJECT_SOURCE_DIR}/proto/internal
                                               ${PROJECT_SOURCE_DIR}/common/replication/internal)
tickwire_strict_warnings(bench-codec)
