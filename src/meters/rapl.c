#include "meters/rapl.h"

#include "meters/backends.h"
#include "meters/found.h"

static bool is_complete(const struct jm_found *found) {
    return found->notices.count == 0;
}

static jm_status explain_refused_perf(struct jm_found *powercap) {
    if (powercap->notices.at[0].weight != JM_NOTICE_ABSENT) {
        return JM_OK;
    }
    powercap->notices.count = 0;
    return jm_found_notice(powercap, JM_NOTICE_UNMEASURED, "rapl_forbidden", "CPU",
                           "run `sudo sysctl kernel.perf_event_paranoid=0`, or give this program CAP_PERFMON",
                           "RAPL is offered through perf events only, and permission to open them is denied");
}

jm_status jm_find_rapl(struct jm_found *found) {
    struct jm_found powercap = {0}, perf = {0};
    jm_status status = jm_find_powercap(&powercap);
    if (status == JM_OK && !is_complete(&powercap)) {
        bool refused = false;
        status = jm_find_perf_rapl(&perf, &refused);
        if (status == JM_OK && refused) {
            status = explain_refused_perf(&powercap);
        }
    }
    if (status == JM_OK) {
        status = jm_found_move(perf.meters.count > 0 ? &perf : &powercap, found);
    }
    jm_found_free(&powercap);
    jm_found_free(&perf);
    return status;
}
