tickwire_schema(fuzz-inspector ../server/ops/game/dots.schema)
target_link_libraries(fuzz-inspector PRIVATE TickwireNeeds::jansson)
