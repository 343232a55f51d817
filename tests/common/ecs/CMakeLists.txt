tickwire_tests(LINK tickwire_ecs)
