# tickwire_schema(TARGET FILE)
#
# Generates NAME.h and NAME.c from NAME.schema, again whenever it changes, and builds them into
# TARGET, which must be of the current folder. TARGET, and whatever links it, can include "NAME.h"
# and links Tickwire::ecs.
#
# A cross build runs the generator under CMAKE_CROSSCOMPILING_EMULATOR. Without an emulator, set
# TICKWIRE_GEN to a tickwire-gen of the same release that runs on the build machine.
function(tickwire_schema target schema)
  if(ARGN OR NOT TARGET ${target})
    message(FATAL_ERROR "usage: tickwire_schema(TARGET FILE), after the target is declared")
  endif()
  get_filename_component(schema "${schema}" ABSOLUTE)
  get_filename_component(name "${schema}" NAME_WLE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/generated/${target}")
  set(outputs "${folder}/${name}.h" "${folder}/${name}.c")

  if(TICKWIRE_GEN)
    set(generator "${TICKWIRE_GEN}")
  else()
    set(generator "$<TARGET_FILE:Tickwire::gen>")
    if(CMAKE_CROSSCOMPILING)
      set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
    endif()
  endif()

  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND ${emulator} "${generator}" "${schema}" --output "${folder}"
    DEPENDS "${schema}" "${generator}"
    COMMENT "Generating ${name}.h and ${name}.c"
    VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")

  # Not target_link_libraries, whose plain and keyword forms cannot be mixed on one target.
  foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    set_property(TARGET ${target} APPEND PROPERTY ${property} Tickwire::ecs)
  endforeach()
endfunction()
