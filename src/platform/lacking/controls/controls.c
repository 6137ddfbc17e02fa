/* For systems where nothing could restore a card after a crash. Their flags are refused before this is
 * reached, so compare holds no controls. */
#include "controls/controls.h"

#include "cli/console.h"
#include "platform/system.h"

static bool refuse(void) {
    return cli_refuse("a GPU's settings cannot be changed on %s", jm_system.name);
}

struct controls *controls_start(char **process_argv) {
    (void)process_argv;
    refuse();
    return NULL;
}

bool controls_take(struct controls *controls, const json_t *status, const struct controls_plan *plan) {
    (void)controls;
    (void)status;
    (void)plan;
    return refuse();
}

bool controls_set_limit(struct controls *controls, double limit_pct) {
    (void)controls;
    (void)limit_pct;
    return refuse();
}

unsigned controls_locked_mhz(const struct controls *controls, const char *uuid) {
    (void)controls;
    (void)uuid;
    return 0;
}

bool controls_finish(struct controls *controls) {
    (void)controls;
    return true;
}
