# tickwire_embed(TARGET FILE NAME)
#
# Builds a file into a program. The target can include "NAME.h", which defines
#   static const unsigned char NAME[]    the file's bytes, then a zero
function(tickwire_embed target file name)
  get_filename_component(file ${file} ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.embedded)
  file(CONFIGURE OUTPUT ${folder}/${name}.h
       CONTENT "static const unsigned char ${name}[] = {\n${bytes}0};\n")
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
