tickwire_library(storage PUBLIC proto ecs PRIVATE settings LINK TickwireNeeds::zstd)
