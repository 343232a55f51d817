# Installation: libraries, headers, programs, the CMake package, pkg-config files, and a Debian
# package. All of it can be moved to another prefix.

include(CMakePackageConfigHelpers)

get_property(modules GLOBAL PROPERTY TICKWIRE_MODULES)
get_property(programs GLOBAL PROPERTY TICKWIRE_PROGRAMS)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tickwire)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_from_pkgconfig /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})

# A static library carries none of its dependencies, so there even the private ones are plain
# requirements, and `pkg-config --libs` works without --static.
function(tickwire_install_pkg_config module)
  get_target_property(requires tickwire_${module} TICKWIRE_PUBLIC)
  get_target_property(requires_private tickwire_${module} TICKWIRE_PRIVATE)
  get_target_property(links tickwire_${module} TICKWIRE_LINK)
  list(TRANSFORM requires PREPEND tickwire-)
  list(TRANSFORM requires_private PREPEND tickwire-)

  set(libs)
  foreach(link IN LISTS links)
    if(link MATCHES "^PkgConfig::(.*)")
      list(APPEND requires_private ${TICKWIRE_PKG_CONFIG_${CMAKE_MATCH_1}})
    elseif(link STREQUAL "Threads::Threads")
      list(APPEND libs -pthread)
    else()
      string(REGEX REPLACE ".*::" "" library ${link})
      list(APPEND libs -l${library})
    endif()
  endforeach()

  if(BUILD_SHARED_LIBS)
    set(libs)
  else()
    list(APPEND requires ${requires_private})
    set(requires_private)
  endif()
  foreach(list requires requires_private libs)
    list(JOIN ${list} " " ${list})
  endforeach()

  set(file ${PROJECT_BINARY_DIR}/pkgconfig/tickwire-${module}.pc)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/module.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

foreach(module IN LISTS modules)
  get_target_property(folder tickwire_${module} SOURCE_DIR)
  set_target_properties(tickwire_${module} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS tickwire_${module} EXPORT TickwireTargets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE)
  tickwire_install_pkg_config(${module})
endforeach()

if(BUILD_SHARED_LIBS)
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin})
endif()
list(REMOVE_ITEM programs tickwire-gen)
install(TARGETS tickwire-gen EXPORT TickwireTargets)
install(TARGETS ${programs})
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples deploy TYPE DOC)

install(EXPORT TickwireTargets NAMESPACE Tickwire:: DESTINATION ${package_dir})
configure_package_config_file(cmake/TickwireConfig.cmake.in TickwireConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
# A program written against one release works with every later one.
write_basic_package_version_file(TickwireConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/TickwireConfig.cmake
              ${PROJECT_BINARY_DIR}/TickwireConfigVersion.cmake
              cmake/TickwireDependencies.cmake cmake/TickwireSchema.cmake cmake/TickwireEmbed.cmake
        DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME tickwire)
  set(CPACK_PACKAGE_CONTACT "The Tickwire maintainers")
  set(CPACK_PACKAGE_DESCRIPTION
      "A C11 library with an entity-component system, snapshot replication over ENet and
recordings, with its tools and the reference game, arena.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "pkg-config, libenet-dev, libsodium-dev, libzstd-dev, libinih-dev, libjansson-dev, libcivetweb-dev")
  include(CPack)
endif()
