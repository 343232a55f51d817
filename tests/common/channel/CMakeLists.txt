tickwire_tests(LINK tickwire_channel TickwireNeeds::sodium PROGRAMS tickwire-token)
# Some tests reach the seals and the handshake directly.
target_include_directories(common-channel-helpers PUBLIC ${PROJECT_SOURCE_DIR}/common/channel/src)
