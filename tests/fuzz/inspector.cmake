tickwire_schema(fuzz-inspector ../server/ops/game/dots.schema)
target_link_libraries(fuzz-inspector PRIVATE PkgConfig::JANSSON)
tickwire_link_objects(fuzz-inspector ops)
