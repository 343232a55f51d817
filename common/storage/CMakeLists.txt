pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
tickwire_library(storage PUBLIC proto ecs PRIVATE settings LINK PkgConfig::ZSTD)
