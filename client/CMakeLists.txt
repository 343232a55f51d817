tickwire_library(client PUBLIC ecs transport channel recording PRIVATE proto replication
                 LINK TickwireNeeds::zstd)
