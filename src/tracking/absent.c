/* Stands in for the rest of this folder in a build without tracking. */
#include "base/error.h"
#include "tracking/tracker.h"

/* NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static jm_status refuse(void) {
    return jm_fail(JM_INVALID, "this build of joulemark cannot track runs: keep results as JSON instead, or "
                               "build it with SQLite and -DJM_TRACKING=ON");
}

jm_status jm_tracker_open(const char *project, struct jm_tracker **tracker) {
    *tracker = NULL;
    return refuse();
}

void jm_tracker_close(struct jm_tracker *tracker) {
}

jm_status jm_tracker_save(const struct jm_tracker *tracker, const json_t *result,
                          struct jm_receipt *receipt) {
    *receipt = (struct jm_receipt){0};
    return refuse();
}

void jm_tracker_send(const struct jm_tracker *tracker, struct jm_receipt *receipt,
                     struct jm_delivery *delivery) {
    *delivery = (struct jm_delivery){0};
}

void jm_tracker_link(const struct jm_tracker *tracker, const struct jm_receipt *receipt, bool whole_project,
                     char *link, size_t size) {
    link[0] = '\0';
}

void jm_tracker_announce(const struct jm_tracker *tracker, const struct jm_receipt *receipt, size_t count,
                         char *sentence, size_t size) {
    sentence[0] = '\0';
}

bool jm_tracker_file(size_t index, char *path, size_t size) {
    return false;
}
/* NOLINTEND(misc-unused-parameters) */
