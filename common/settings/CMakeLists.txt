tickwire_library(settings PUBLIC proto)
