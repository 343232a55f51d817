tickwire_library(ops PUBLIC proto ecs settings server storage
                 LINK PkgConfig::JANSSON PkgConfig::SODIUM CivetWeb::civetweb)
if(TARGET tickwire_ops)
  foreach(kind html css js)
    tickwire_embed(tickwire_ops inspector/inspector.${kind} inspector_${kind})
  endforeach()
endif()
