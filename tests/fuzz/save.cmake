tickwire_schema(fuzz-save ../common/storage/keep.schema)
tickwire_link_objects(fuzz-save storage)
