# Finds the libraries that Tickwire links, for its own build and for the installed package. None is
# required here: a game needs only those of the targets that it uses.

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

set(TICKWIRE_PKG_CONFIG_ENET libenet)
set(TICKWIRE_PKG_CONFIG_SODIUM libsodium)
set(TICKWIRE_PKG_CONFIG_ZSTD libzstd)
set(TICKWIRE_PKG_CONFIG_JANSSON jansson)
foreach(tickwire_need ENET SODIUM ZSTD JANSSON)
  if(PKG_CONFIG_FOUND AND NOT TARGET PkgConfig::${tickwire_need})
    pkg_check_modules(${tickwire_need} QUIET IMPORTED_TARGET GLOBAL
                      ${TICKWIRE_PKG_CONFIG_${tickwire_need}})
  endif()
endforeach()

# CivetWeb has no pkg-config file, and its CMake package demands its stand-alone program.
find_path(CIVETWEB_INCLUDE_DIR civetweb.h)
find_library(CIVETWEB_LIBRARY civetweb)
if(CIVETWEB_INCLUDE_DIR AND CIVETWEB_LIBRARY AND NOT TARGET CivetWeb::civetweb)
  add_library(CivetWeb::civetweb UNKNOWN IMPORTED GLOBAL)
  set_target_properties(CivetWeb::civetweb PROPERTIES
    IMPORTED_LOCATION ${CIVETWEB_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${CIVETWEB_INCLUDE_DIR})
endif()
