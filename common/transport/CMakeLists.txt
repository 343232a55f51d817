tickwire_library(transport PUBLIC proto LINK PkgConfig::ENET PkgConfig::SODIUM)
