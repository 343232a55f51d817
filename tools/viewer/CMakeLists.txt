if(NOT EMSCRIPTEN)
  return()
endif()

add_executable(tickwire-viewer events.c out.c viewer.c world.c)
target_link_libraries(tickwire-viewer PRIVATE Tickwire::recording)
tickwire_strict_warnings(tickwire-viewer)
tickwire_page(tickwire-viewer FOLDER ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(tickwire-viewer PRIVATE --no-entry -sSINGLE_FILE -sFILESYSTEM=0)

# One file, so that it also opens from a disk, where a browser loads no module.
set(page ${PROJECT_BINARY_DIR}/site/viewer.html)
set(shared ${PROJECT_SOURCE_DIR}/common/web)
set(scripts ${shared}/dom.js ${shared}/files.js ${shared}/map.js timeline.js viewer.js)
add_custom_command(
  OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -DPROGRAM=$<TARGET_FILE:tickwire-viewer>
          "-DSCRIPTS=${scripts}" -P join.cmake
  DEPENDS tickwire-viewer ${scripts} viewer.html viewer.css join.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_custom_target(tickwire-viewer-page ALL DEPENDS ${page})
if(TICKWIRE_INSTALL)
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/tickwire)
endif()
