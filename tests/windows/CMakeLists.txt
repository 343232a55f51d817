if(WIN32)
  tickwire_tests()
endif()
