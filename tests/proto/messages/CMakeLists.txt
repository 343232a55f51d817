tickwire_tests(LINK tickwire_proto)
