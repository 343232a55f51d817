tickwire_tests()
target_include_directories(proto-codec-fast_path PRIVATE ${PROJECT_SOURCE_DIR}/proto/src)
