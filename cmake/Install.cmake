# Installation: libraries, headers, programs, the CMake package, pkg-config files, and a Debian
# package. All of it can be moved to another prefix.

include(CMakePackageConfigHelpers)

get_property(modules GLOBAL PROPERTY TICKWIRE_MODULES)
get_property(programs GLOBAL PROPERTY TICKWIRE_PROGRAMS)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tickwire)
set(manual_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/tickwire)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# A pkg-config file finds the other folders from its own.
foreach(folder INCLUDEDIR BINDIR)
  file(RELATIVE_PATH ${folder}_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_${folder}})
endforeach()

function(tickwire_install_pkg_config name description requires libs)
  list(JOIN requires " " requires)
  list(JOIN libs " " libs)
  set(file ${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/module.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(tickwire_describe_for_pkg_config module)
  set(description "${PROJECT_DESCRIPTION} (${module})")
  if(BUILD_SHARED_LIBS)
    tickwire_install_pkg_config(tickwire-${module} "${description}" "" "-ltickwire;-lm")
    return()
  endif()

  # A static library brings nothing, and `pkg-config --libs` should work for it without --static.
  get_target_property(requires tickwire_${module} TICKWIRE_PUBLIC)
  get_target_property(requires_private tickwire_${module} TICKWIRE_PRIVATE)
  get_target_property(links tickwire_${module} TICKWIRE_LINK)
  list(APPEND requires ${requires_private})
  list(TRANSFORM requires PREPEND tickwire-)

  set(libs -ltickwire-${module})
  foreach(link IN LISTS links)
    set(package "")
    if(TARGET ${link})
      get_target_property(package ${link} TICKWIRE_PKG_CONFIG)
    endif()
    if(package)
      list(APPEND requires ${package})
    elseif(link STREQUAL "Threads::Threads")
      list(APPEND libs -pthread)
    else()
      string(REGEX REPLACE ".*::" "" library ${link})
      list(APPEND libs -l${library})
    endif()
    if(WIN32 AND link STREQUAL "TickwireNeeds::enet")
      list(APPEND libs -lwinmm)
    endif()
  endforeach()
  tickwire_install_pkg_config(tickwire-${module} "${description}" "${requires}" "${libs}")
endfunction()

set(libraries)
if(TARGET tickwire_shared)
  set(libraries tickwire_shared)
endif()
foreach(module IN LISTS modules)
  get_target_property(folder tickwire_${module} SOURCE_DIR)
  get_target_property(offered Tickwire::${module} ALIASED_TARGET)
  list(APPEND libraries ${offered})
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE)
  tickwire_describe_for_pkg_config(${module})
endforeach()
install(TARGETS ${libraries} EXPORT TickwireTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
list(TRANSFORM modules PREPEND tickwire- OUTPUT_VARIABLE packages)
tickwire_install_pkg_config(tickwire "${PROJECT_DESCRIPTION}" "${packages}" "")

if(BUILD_SHARED_LIBS)
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin})
endif()

add_custom_target(tickwire-installed COMMENT "Built all that is installed")
add_dependencies(tickwire-installed ${libraries} ${programs})

# The programs and the shared library, to run from wherever they are unpacked.
if(WIN32)
  set(folder ${PROJECT_BINARY_DIR}/zip/tickwire)
  list(TRANSFORM programs REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  add_custom_target(tickwire-zip
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${CMAKE_COMMAND} -E copy ${files} $<TARGET_FILE:tickwire_shared>
            ${PROJECT_SOURCE_DIR}/docs/windows.md ${folder}
    COMMAND ${CMAKE_COMMAND} -E chdir zip
            ${CMAKE_COMMAND} -E tar cf ../tickwire-windows.zip --format=zip tickwire
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR} VERBATIM)
  add_dependencies(tickwire-zip tickwire-installed)
endif()

list(REMOVE_ITEM programs tickwire-gen)
install(TARGETS tickwire-gen EXPORT TickwireTargets)
install(TARGETS ${programs})
install(FILES README.md CHANGELOG.md DESTINATION ${manual_dir})
install(DIRECTORY docs examples deploy DESTINATION ${manual_dir} PATTERN build EXCLUDE)

install(EXPORT TickwireTargets NAMESPACE Tickwire:: DESTINATION ${package_dir})
configure_package_config_file(cmake/TickwireConfig.cmake.in TickwireConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
# A program written against one release works with every later one.
write_basic_package_version_file(TickwireConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/TickwireConfig.cmake
              ${PROJECT_BINARY_DIR}/TickwireConfigVersion.cmake
              cmake/TickwireDependencies.cmake cmake/TickwireSchema.cmake cmake/TickwireEmbed.cmake
              cmake/TickwirePage.cmake
        DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME tickwire)
  set(CPACK_PACKAGE_CONTACT "The Tickwire maintainers")
  set(CPACK_PACKAGE_DESCRIPTION
      "A C11 library with an entity-component system, snapshot replication over ENet and
recordings, with its tools and the reference game, arena.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "pkg-config, libc6-dev, libenet-dev, libsodium-dev, libzstd-dev, \
libjansson-dev, libcivetweb-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libsdl2-dev")
  include(CPack)
endif()
