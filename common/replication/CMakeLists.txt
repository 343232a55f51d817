tickwire_library(replication PUBLIC proto ecs)
