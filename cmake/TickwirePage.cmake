# tickwire_page(TARGET [FOLDER folder] [FILES files...])
#
# In a build with Emscripten, links a program as the ES module TARGET.js with TARGET.wasm, and puts
# both in FOLDER (by default site/ in the current build folder) with copies of FILES. A page starts
# it with
#
#   import start from "./TARGET.js";
#   const program = await start({ canvas, arguments: ["--flag"] });
function(tickwire_page target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "FILES")
  if(NOT EMSCRIPTEN)
    message(FATAL_ERROR "tickwire_page needs a build with Emscripten; see docs/browser.md")
  endif()
  if(NOT arg_FOLDER)
    set(arg_FOLDER ${CMAKE_CURRENT_BINARY_DIR}/site)
  endif()

  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${arg_FOLDER})
  target_link_options(${target} PRIVATE -sENVIRONMENT=web -sMODULARIZE -sEXPORT_ES6
                      -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=5MB -sDYNAMIC_EXECUTION=0)
  foreach(file IN LISTS arg_FILES)
    get_filename_component(name ${file} NAME)
    configure_file(${file} ${arg_FOLDER}/${name} COPYONLY)
  endforeach()
endfunction()
