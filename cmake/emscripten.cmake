# Cross-compiles for WebAssembly with the Emscripten on the path, and runs the result under Node.
# Give the prefixes that hold the libraries for WebAssembly as CMAKE_PREFIX_PATH.
if(NOT EMSCRIPTEN_ROOT_PATH)
  find_program(TICKWIRE_EMCC emcc REQUIRED)
  get_filename_component(EMSCRIPTEN_ROOT_PATH ${TICKWIRE_EMCC} REALPATH)
  get_filename_component(EMSCRIPTEN_ROOT_PATH ${EMSCRIPTEN_ROOT_PATH} DIRECTORY)
  if(NOT EXISTS ${EMSCRIPTEN_ROOT_PATH}/cmake) # Debian's emcc is a script
    set(EMSCRIPTEN_ROOT_PATH /usr/share/emscripten)
  endif()
endif()
# With fetch, Emscripten 3.1 takes Node for a browser.
set(CMAKE_CROSSCOMPILING_EMULATOR node --no-experimental-fetch CACHE STRING "Runs WebAssembly")
include(${EMSCRIPTEN_ROOT_PATH}/cmake/Modules/Platform/Emscripten.cmake)

# Nothing of the build machine's own is found.
list(APPEND CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH})
set(ENV{PKG_CONFIG_LIBDIR} ${EMSCRIPTEN_SYSROOT}/lib/pkgconfig)

# Debian's optimizer needs this to find its modules.
set(CMAKE_C_LINKER_LAUNCHER ${CMAKE_COMMAND} -E env NODE_PATH=/usr/share/nodejs)
