/* Takes the place of browser/ in a native build, so that programs link all the same. */
#include <tickwire/browser.h>

tw_result tw_browser_connect(const tw_browser_desc *desc, tw_transport **out, tw_error *err) {
    (void)desc;
    *out = NULL;
    return tw_fail(err, TW_ERR_IO, "only a build for a browser connects over WebSocket");
}
