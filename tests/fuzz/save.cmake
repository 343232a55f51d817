tickwire_schema(fuzz-save ../common/storage/keep.schema)
