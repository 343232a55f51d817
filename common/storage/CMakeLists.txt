tickwire_library(storage PUBLIC proto ecs PRIVATE settings LINK PkgConfig::ZSTD)
