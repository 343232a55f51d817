/* Takes the place of listener/ in a build without CivetWeb, so that programs link all the same. */
#include <tickwire/websocket.h>

tw_result tw_websocket_listen(const tw_websocket_desc *desc, tw_transport **out, tw_error *err) {
    (void)desc;
    *out = NULL;
    return tw_fail(err, TW_ERR_IO, "this build has no WebSocket listener: CivetWeb was not found");
}
