tickwire_library(base LINK Threads::Threads m)
file(GLOB os_sources CONFIGURE_DEPENDS os/posix/*.c)
target_sources(tickwire_base PRIVATE ${os_sources})
set_source_files_properties(${os_sources} PROPERTIES
                            COMPILE_DEFINITIONS "_XOPEN_SOURCE=700;_FILE_OFFSET_BITS=64")
set_source_files_properties(src/version.c PROPERTIES
                            COMPILE_DEFINITIONS TW_VERSION="${PROJECT_VERSION}")

# A fused multiply-add rounds differently, so machines would disagree. Games inherit the flag.
target_compile_options(tickwire_base PUBLIC -ffp-contract=off)
target_compile_features(tickwire_base PUBLIC c_std_11)
target_link_libraries(tickwire_base PUBLIC m) # for the inline functions of math.h
