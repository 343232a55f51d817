tickwire_schema(fuzz-recording ../common/recording/sample.schema)
