tickwire_library(ecs PUBLIC proto)
