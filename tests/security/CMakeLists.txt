tickwire_tests(LINK tickwire_server tickwire_client tickwire_channel TickwireNeeds::enet)

# Its server answers hundreds of ports that have closed, which other tests may have taken since.
if(TEST security-flood)
  set_tests_properties(security-flood PROPERTIES RUN_SERIAL TRUE)
endif()
