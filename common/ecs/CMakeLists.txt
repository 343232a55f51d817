tickwire_library(ecs PUBLIC proto LINK m)
