tickwire_library(proto PUBLIC base)
