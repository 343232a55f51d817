tickwire_library(settings PUBLIC proto LINK PkgConfig::INIH)
