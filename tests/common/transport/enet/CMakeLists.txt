tickwire_tests(LINK common-transport-helpers)
