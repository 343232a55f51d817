if(NOT EMSCRIPTEN AND (PROJECT_IS_TOP_LEVEL OR TARGET TickwireNeeds::enet))
  set(enet_by_default ON)
endif()
option(TICKWIRE_ENET "Build the UDP transport, which needs ENet" ${enet_by_default})

if(EMSCRIPTEN)
  set(other_system "/src/without_browser\\.c$")
else()
  set(other_system "/src/browser/[^/]*$")
endif()

if(TICKWIRE_ENET)
  tickwire_library(transport PUBLIC proto LINK TickwireNeeds::enet TickwireNeeds::sodium
                   EXCLUDE "/src/without_enet\\.c$|${other_system}")
else()
  message(STATUS "Tickwire: building without ENet, so tw_enet_listen and tw_enet_connect fail")
  tickwire_library(transport PUBLIC proto EXCLUDE "/src/enet/[^/]*$|${other_system}")
endif()
