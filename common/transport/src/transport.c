/* What works on any transport. */
#include <tickwire/transport.h>

void tw_transport_destroy(tw_transport *transport) {
    if (transport) transport->destroy(transport);
}

tw_transport_stats tw_transport_get_stats(const tw_transport *transport) {
    tw_transport_stats stats = {0};
    if (transport->stats) transport->stats(transport, &stats);
    return stats;
}
