tickwire_tests()
