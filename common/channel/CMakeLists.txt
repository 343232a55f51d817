tickwire_library(channel PUBLIC proto transport LINK PkgConfig::SODIUM)
