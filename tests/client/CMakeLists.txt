tickwire_tests(LINK server-helpers)
