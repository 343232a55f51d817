tickwire_library(channel PUBLIC proto transport LINK TickwireNeeds::sodium)
