tickwire_library(recording PUBLIC proto ecs PRIVATE replication LINK PkgConfig::ZSTD)
