tickwire_tests(PROGRAMS tickwire-gen)
target_compile_definitions(proto-gen-command PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
