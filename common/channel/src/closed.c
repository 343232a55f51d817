/* A connection to nobody. */
#include "endpoint.h"

#include "base/memory.h"

enum { MAX_DATAGRAM = 1100 };

typedef struct closed_connection {
    tw_connection connection;
    tw_transport transport;
} closed_connection;

tw_connection *tw_connection_create_closed(tw_endpoint *endpoint) {
    closed_connection *self = tw_alloc(&endpoint->allocator, 1, sizeof *self);
    if (!self) return NULL;
    self->connection.endpoint = endpoint;
    self->connection.transport = &self->transport;
    self->connection.stage = TW_STAGE_CLOSED;
    self->connection.info.max_datagram = MAX_DATAGRAM;
    return &self->connection;
}

void tw_connection_describe_closed(tw_connection *connection, const char *address, bool spectator) {
    tw_copy_text(connection->info.address, sizeof connection->info.address, address);
    connection->info.spectator = spectator;
}

void tw_connection_destroy_closed(tw_connection *connection) {
    if (connection)
        tw_free(&connection->endpoint->allocator, connection, 1, sizeof(closed_connection));
}
