tickwire_tests(LINK tickwire_transport PkgConfig::ENET)
