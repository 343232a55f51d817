tickwire_library(server PUBLIC ecs transport channel recording replication PRIVATE proto storage
                 LINK TickwireNeeds::zstd)
