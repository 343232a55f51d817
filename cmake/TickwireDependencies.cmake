# Finds the libraries that Tickwire links, for its own build and for the installed package, as the
# targets TickwireNeeds::NAME. None is required here: a game needs only those of the targets that
# it uses. Only cache entries that start with TICKWIRE_ are left behind.

# tickwire_find_library(NAME VERSION minimum PKG_CONFIG module PACKAGE package TARGETS targets...
#                       [UNVERSIONED] [HEADER header])
#
# Takes the first that there is of: a target that the game has already, the pkg-config module, the
# library and HEADER by themselves, and the CMake package. An UNVERSIONED package states no version.
function(tickwire_find_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNVERSIONED" "VERSION;PKG_CONFIG;PACKAGE;HEADER" "TARGETS")
  if(TARGET TickwireNeeds::${name})
    return()
  endif()
  set(prefix TICKWIRE_NEEDS_${name})
  set(found "")
  set(includes "")
  tickwire_first_target(found ${arg_TARGETS})

  find_package(PkgConfig QUIET)
  if(NOT found AND PKG_CONFIG_FOUND)
    pkg_check_modules(${prefix} QUIET IMPORTED_TARGET GLOBAL ${arg_PKG_CONFIG}>=${arg_VERSION})
    tickwire_first_target(found PkgConfig::${prefix})
  endif()

  if(NOT found AND arg_HEADER)
    find_path(${prefix}_HEADERS ${arg_HEADER})
    find_library(${prefix}_LIBRARY ${name} PATH_SUFFIXES static)
    if(${prefix}_HEADERS AND ${prefix}_LIBRARY)
      set(found ${${prefix}_LIBRARY})
      set(includes ${${prefix}_HEADERS})
    endif()
  endif()

  if(NOT found)
    if(arg_UNVERSIONED)
      set(arg_VERSION "")
    endif()
    find_package(${arg_PACKAGE} ${arg_VERSION} CONFIG QUIET)
    tickwire_first_target(found ${arg_TARGETS})
  endif()

  if(found)
    set(system "")
    if(WIN32)
      set(system ws2_32 winmm) # which a static ENet or CivetWeb cannot ask for
    endif()
    add_library(TickwireNeeds::${name} INTERFACE IMPORTED GLOBAL)
    set_target_properties(TickwireNeeds::${name} PROPERTIES
      INTERFACE_LINK_LIBRARIES "${found};${system}"
      INTERFACE_INCLUDE_DIRECTORIES "${includes}")
    if(found MATCHES "^PkgConfig::")
      set_property(TARGET TickwireNeeds::${name} PROPERTY TICKWIRE_PKG_CONFIG ${arg_PKG_CONFIG})
    endif()
  endif()
endfunction()

function(tickwire_first_target out)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      set(${out} ${target} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(tickwire_find_threads)
  find_package(Threads REQUIRED)
endfunction()

if(NOT EMSCRIPTEN)
  tickwire_find_threads()
endif()

# ENet's own CMake build installs no package, and Debian's CivetWeb has one that demands its
# stand-alone program. The sources check the versions of both.
tickwire_find_library(enet VERSION 1.3.17 PKG_CONFIG libenet HEADER enet/enet.h
                      PACKAGE unofficial-enet UNVERSIONED TARGETS unofficial::enet::enet)
tickwire_find_library(civetweb VERSION 1.15 PKG_CONFIG civetweb HEADER civetweb.h
                      PACKAGE civetweb TARGETS civetweb::civetweb)
tickwire_find_library(sodium VERSION 1.0.18 PKG_CONFIG libsodium
                      PACKAGE unofficial-sodium UNVERSIONED TARGETS unofficial-sodium::sodium)
tickwire_find_library(zstd VERSION 1.4.0 PKG_CONFIG libzstd
                      PACKAGE zstd TARGETS zstd::libzstd zstd::libzstd_shared zstd::libzstd_static)
tickwire_find_library(jansson VERSION 2.13 PKG_CONFIG jansson
                      PACKAGE jansson TARGETS jansson::jansson)
