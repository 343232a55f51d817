tickwire_schema(fuzz-journal ../server/yard.schema)
