tickwire_tests(LINK Tickwire::server Tickwire::client)
