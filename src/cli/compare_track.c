/* compare --track: each measured run is saved as it ends, and all are sent after the last. */
#include "cli/compare.h"

#include "base/text.h"
#include "cli/console.h"
#include "controls/caller.h"
#include "session/json.h"

static bool check_names(const struct compare_plan *plan) {
    return plan->unnamed_variable == NULL ||
           cli_refuse(
               "--track keeps no part of a command, but the runs' names would hold the values of {%s}; "
               "to keep them, write that into --names, as in --names 'size={%s}'",
               plan->unnamed_variable, plan->unnamed_variable);
}

/* sudo sets HOME to root's, but the runs belong in the store of the user who typed it. */
static const char *callers_home(void) {
    static const char prefix[] = "HOME=";
    struct cli_child_setup setup = {0};
    if (!controls_caller_adopt(&setup) || setup.environment == NULL) {
        return NULL;
    }
    char **variable = setup.environment;
    while (*variable != NULL && !jm_starts_with(*variable, prefix)) {
        variable++;
    }
    return *variable != NULL ? *variable + strlen(prefix) : NULL;
}

static void expect_files(void) {
    char path[PATH_MAX];
    for (size_t i = 0; jm_tracker_file(i, path, sizeof path); i++) {
        controls_caller_expect(path);
    }
}

bool compare_prepare_tracking(struct compare *compare, const struct cli_args *args) {
    if (!cli_has(args, "track")) {
        return true;
    }
    if (!check_names(&compare->plan)) {
        return false;
    }
    char own_home[PATH_MAX];
    const char *home = callers_home(), *before = getenv("HOME");
    jm_copy_text(own_home, sizeof own_home, before != NULL ? before : "");
    if (home != NULL) {
        setenv("HOME", home, 1);
    }
    /* At once: if we were killed, a store that stayed root's would refuse all the user's later runs. */
    expect_files();
    const bool is_prepared = cli_track_prepare(&compare->runner.measurement.track, args);
    controls_caller_hand_over();
    expect_files();
    if (home != NULL) {
        setenv("HOME", own_home, 1);
    }
    /* The hand-over has emptied the list that this had started. */
    return is_prepared && controls_caller_find();
}

void compare_track_run(struct compare *compare, const json_t *request, const json_t *result) {
    struct cli_track *track = &compare->runner.measurement.track;
    if (track->tracker == NULL) {
        return;
    }
    cli_progress_clear(&compare->runner.progress);
    cli_track_save(track, result,
                   json_pack("{sO sO so}", "limit_pct", json_object_get(request, "limit_pct"), "locked_mhz",
                             json_object_get(request, "locked_mhz"), "idle_w",
                             jm_json_number(compare->idle_w)));
}
