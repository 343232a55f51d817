/* Takes the place of enet/ in a build without ENet, so that programs link all the same. */
#include <tickwire/a2s.h>

static tw_result refuse(tw_transport **out, tw_error *err) {
    *out = NULL;
    return tw_fail(err, TW_ERR_IO, "this build has no ENet: TICKWIRE_ENET was off");
}

tw_result tw_enet_listen(const tw_enet_desc *desc, tw_transport **out, tw_error *err) {
    (void)desc;
    return refuse(out, err);
}

tw_result tw_enet_connect(const tw_enet_desc *desc, tw_transport **out, tw_error *err) {
    (void)desc;
    return refuse(out, err);
}

tw_result tw_enet_advertise(tw_transport *listener, const tw_a2s_status *status, tw_error *err) {
    (void)status;
    return tw_fail(err, TW_ERR_ARGUMENT, "%s is not from tw_enet_listen", listener->name);
}
