if(TARGET TickwireNeeds::civetweb)
  tickwire_library(websocket PUBLIC transport LINK TickwireNeeds::civetweb
                   EXCLUDE "/src/without_civetweb\\.c$")
else()
  message(STATUS "Tickwire: building without CivetWeb, so tw_websocket_listen fails")
  tickwire_library(websocket PUBLIC transport EXCLUDE "/src/listener/[^/]*$")
endif()
