tickwire_schema(fuzz-prefab ../common/storage/keep.schema)
