pkg_check_modules(ENET REQUIRED IMPORTED_TARGET GLOBAL libenet)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
tickwire_library(transport PUBLIC proto LINK PkgConfig::ENET PkgConfig::SODIUM)
