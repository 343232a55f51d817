tickwire_tests(LINK tickwire_storage)
