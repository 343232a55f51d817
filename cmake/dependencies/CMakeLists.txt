# Builds the libraries whose own builds do not cross-compile from Debian's source packages.
# scripts/sources.sh unpacks them into SOURCES; a library that is not there is left out.
cmake_minimum_required(VERSION 3.21)
project(TickwireDependencies C)

function(install_library name package version cflags libs)
  install(TARGETS ${name})
  file(CONFIGURE OUTPUT ${package}.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..
Name: @package@
Description: @package@
Version: @version@
Cflags: -I${prefix}/include @cflags@
Libs: -L${prefix}/lib -l@name@ @libs@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
endfunction()

function(version_of source out)
  file(STRINGS ${SOURCES}/${source}/debian/changelog heading LIMIT_COUNT 1)
  string(REGEX MATCH "[0-9]+\\.[0-9.]+" version "${heading}")
  set(${out} ${version} PARENT_SCOPE)
endfunction()

if(EXISTS ${SOURCES}/libsodium)
  set(folder ${SOURCES}/libsodium/src/libsodium)
  file(COPY ${SOURCES}/libsodium/builds/msvc/version.h DESTINATION ${folder}/include/sodium)
  # Without its configure script it takes the portable code, and has no AES-GCM.
  file(GLOB_RECURSE files RELATIVE ${folder} ${folder}/*.c)
  list(FILTER files EXCLUDE REGEX "avx|sse|sandy|xmm|scrypt")
  list(TRANSFORM files PREPEND ${folder}/)
  add_library(sodium STATIC ${files})
  target_compile_definitions(sodium PRIVATE CONFIGURED=1 NATIVE_LITTLE_ENDIAN SODIUM_STATIC)
  target_include_directories(sodium PRIVATE ${folder}/include/sodium)
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h)
  version_of(libsodium version)
  install_library(sodium libsodium ${version} -DSODIUM_STATIC "")
endif()

if(EXISTS ${SOURCES}/libzstd)
  set(folder ${SOURCES}/libzstd/lib)
  file(GLOB files ${folder}/common/*.c ${folder}/compress/*.c ${folder}/decompress/*.c)
  add_library(zstd STATIC ${files})
  target_compile_definitions(zstd PRIVATE ZSTD_DISABLE_ASM DYNAMIC_BMI2=0 ZSTD_NO_INLINE)
  install(FILES ${folder}/zstd.h ${folder}/zstd_errors.h TYPE INCLUDE)
  version_of(libzstd version)
  install_library(zstd libzstd ${version} "" "")
endif()

if(EXISTS ${SOURCES}/civetweb)
  set(folder ${SOURCES}/civetweb)
  add_library(civetweb STATIC ${folder}/src/civetweb.c)
  target_compile_definitions(civetweb PRIVATE NO_SSL NO_CGI USE_WEBSOCKET CIVETWEB_API=)
  target_include_directories(civetweb PRIVATE ${folder}/include)
  install(FILES ${folder}/include/civetweb.h TYPE INCLUDE)
  version_of(civetweb version)
  install_library(civetweb civetweb ${version} -DCIVETWEB_API= -lws2_32)
endif()

# These two have builds of their own, whose tests of the compiler take minutes with Emscripten.
if(EMSCRIPTEN AND EXISTS ${SOURCES}/cmocka)
  set(folder ${SOURCES}/cmocka)
  add_library(cmocka STATIC ${folder}/src/cmocka.c)
  target_compile_definitions(cmocka PRIVATE HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H
                             _UINTPTR_T_DEFINED)
  target_include_directories(cmocka PRIVATE ${folder}/include)
  install(FILES ${folder}/include/cmocka.h TYPE INCLUDE)
  version_of(cmocka version)
  install_library(cmocka cmocka ${version} "-D_UINTPTR_T_DEFINED -include stdint.h" "")
endif()

# A window, a keyboard and a mouse, drawn with WebGL or else in software.
if(EMSCRIPTEN AND EXISTS ${SOURCES}/libsdl2)
  set(folder ${SOURCES}/libsdl2)
  set(patterns . atomic cpuinfo events file locale locale/emscripten loadso/dlopen render
               render/opengles2 render/software stdlib thread thread/generic timer timer/unix video
               video/emscripten video/yuv2rgb)
  list(TRANSFORM patterns REPLACE ".+" "${folder}/src/\\0/*.c")
  file(GLOB files ${patterns})
  list(FILTER files EXCLUDE REGEX "keysym|KStoUCS|scancode_tables|mslibc|d3dmath|vulkan")
  add_library(SDL2 STATIC ${files})
  target_compile_definitions(SDL2 PRIVATE SDL_AUDIO_DISABLED SDL_JOYSTICK_DISABLED
                             SDL_SENSOR_DISABLED SDL_HAVE_BLIT_AUTO=0 SDL_HAVE_YUV=0 SDL_HAVE_RLE=0)
  target_include_directories(SDL2 PRIVATE ${folder}/include)
  install(TARGETS SDL2 EXPORT SDL2Config INCLUDES DESTINATION include/SDL2)
  install(DIRECTORY ${folder}/include/ DESTINATION include/SDL2 FILES_MATCHING PATTERN *.h)
  install(EXPORT SDL2Config NAMESPACE SDL2:: DESTINATION lib/cmake/SDL2)
  include(CMakePackageConfigHelpers)
  version_of(libsdl2 version)
  write_basic_package_version_file(SDL2ConfigVersion.cmake VERSION ${version}
                                   COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/SDL2ConfigVersion.cmake DESTINATION lib/cmake/SDL2)
endif()
