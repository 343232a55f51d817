tickwire_library(recording PUBLIC proto ecs PRIVATE replication LINK TickwireNeeds::zstd)
