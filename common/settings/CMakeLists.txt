pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
tickwire_library(settings PUBLIC proto LINK PkgConfig::INIH)
