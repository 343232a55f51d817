add_library(arena_schema STATIC)
tickwire_schema(arena_schema arena.schema)
