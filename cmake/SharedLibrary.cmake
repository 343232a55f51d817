# libtickwire.so, or tickwire.dll: every module in one library that exports the public API alone.

get_property(modules GLOBAL PROPERTY TICKWIRE_MODULES)
if(WIN32)
  set(exports ${PROJECT_BINARY_DIR}/tickwire.def)
else()
  set(exports ${PROJECT_BINARY_DIR}/tickwire.map)
endif()

add_library(tickwire_shared SHARED ${exports})
add_library(Tickwire::shared ALIAS tickwire_shared)
set(headers)
foreach(module IN LISTS modules)
  get_target_property(folder tickwire_${module} SOURCE_DIR)
  get_target_property(links tickwire_${module} TICKWIRE_LINK)
  file(GLOB public CONFIGURE_DEPENDS ${folder}/include/tickwire/*.h)
  list(APPEND headers ${public})
  target_sources(tickwire_shared PRIVATE $<TARGET_OBJECTS:tickwire_${module}>)
  target_link_libraries(tickwire_shared PRIVATE ${links})
  target_include_directories(tickwire_shared INTERFACE $<BUILD_INTERFACE:${folder}/include>)
endforeach()
tickwire_pass_on_requirements(tickwire_shared INTERFACE)

add_custom_command(
  OUTPUT ${exports}
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DOUTPUT=${exports}
          -P ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake
  DEPENDS ${headers} ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake
  VERBATIM)

set_target_properties(tickwire_shared PROPERTIES
  EXPORT_NAME shared
  OUTPUT_NAME tickwire
  LINKER_LANGUAGE C
  LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})
if(WIN32)
  set_target_properties(tickwire_shared PROPERTIES PREFIX "")
else()
  target_link_options(tickwire_shared PRIVATE LINKER:--version-script=${exports})
endif()
