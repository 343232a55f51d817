tickwire_library(ops PUBLIC proto ecs settings server storage PRIVATE websocket
                 LINK TickwireNeeds::jansson TickwireNeeds::sodium TickwireNeeds::civetweb)
if(TARGET tickwire_ops)
  foreach(kind html css js)
    tickwire_embed(tickwire_ops inspector/inspector.${kind} inspector_${kind})
  endforeach()
  tickwire_embed(tickwire_ops ../../common/web/dom.js dom_js)
  tickwire_embed(tickwire_ops ../../common/web/map.js map_js)
endif()
