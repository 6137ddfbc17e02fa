#include "cli/track.h"

#include "cli/console.h"

bool cli_track_prepare(struct cli_track *track, const struct cli_args *args) {
    const char *project = cli_value(args, "track");
    return project == NULL || jm_tracker_open(project, &track->tracker) == JM_OK ||
           cli_refuse("--track: %s", jm_last_error());
}

void cli_track_save(struct cli_track *track, const json_t *result, json_t *more) {
    if (track->tracker == NULL) {
        json_decref(more);
        return;
    }
    struct jm_receipt receipt = {0};
    json_t *run = json_copy((json_t *)result);
    const bool is_made = (more == NULL || json_object_update_new(run, more) == 0) && run != NULL;
    if ((is_made ? jm_tracker_save(track->tracker, run, &receipt) : jm_fail_memory()) != JM_OK) {
        cli_say("warning: --track: the run was not saved on this machine: %s", jm_last_error());
    }
    json_decref(run);
    if (receipt.is_stored || receipt.is_sent) {
        track->latest = receipt;
        track->saved++;
    } else {
        track->has_failed = true;
    }
}

void cli_track_finish(struct cli_track *track) {
    if (track->saved == 0) {
        return;
    }
    struct jm_delivery delivery = {0};
    if (track->latest.is_stored) {
        jm_tracker_send(track->tracker, &track->latest, &delivery);
    }
    if (delivery.problem[0] != '\0') {
        cli_say("warning: %s", delivery.problem);
    }
    char sentence[1400];
    jm_tracker_announce(track->tracker, &track->latest, track->saved, sentence, sizeof sentence);
    cli_say("%s", sentence);
}

void cli_track_free(struct cli_track *track) {
    jm_tracker_close(track->tracker);
    track->tracker = NULL;
}
