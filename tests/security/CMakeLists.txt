tickwire_tests(LINK tickwire_server tickwire_client tickwire_channel PkgConfig::ENET)
