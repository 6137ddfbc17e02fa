/* Writes a recording. A thread of its own does the writing, so that a full or hung disk, or the signal that
 * a closed pipe raises, never reaches the measured program. */
#ifndef JM_SESSION_RECORDER_H
#define JM_SESSION_RECORDER_H

#include "session/session.h"

/* Leaves what the file holds alone until the start. */
jm_status jm_recorder_open(const char *path, struct jm_recorder **recorder);
jm_status jm_recorder_start(struct jm_recorder *recorder, const struct jm_roster *roster,
                            int64_t unix_offset_ns);

void jm_recorder_add(struct jm_recorder *recorder, const struct jm_names *names, const jm_marks *marks,
                     const jm_readings *readings);

/* Writes the rest, and releases it. False, with the reason, if the recording is not whole. */
bool jm_recorder_finish(struct jm_recorder *recorder, struct jm_notice *failure);

/* Releases one that was never started. NULL is allowed. */
void jm_recorder_discard(struct jm_recorder *recorder);

#endif
