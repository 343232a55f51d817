tickwire_tests(PROGRAMS tickwire-gen)
target_compile_definitions(tools-gen-command PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
