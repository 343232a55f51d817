tickwire_schema(fuzz-console ../server/ops/game/dots.schema)
target_link_libraries(fuzz-console PRIVATE TickwireNeeds::jansson)
