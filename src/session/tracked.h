/* A session with the track option is one run, from its opening to its close. */
#ifndef JM_SESSION_TRACKED_H
#define JM_SESSION_TRACKED_H

#include "session/session.h"

/* Starts the run of a session that has just opened, if the options ask for one. On failure it frees the
 * session, and *session is NULL. */
jm_status jm_tracked_start(struct jm_session **session, const struct jm_options *options);

/* The two halves of a close: once marks have stopped, and once the figures are final. */
void jm_tracked_end(struct jm_session *session);
void jm_tracked_save(struct jm_session *session);

/* False if the process is exiting and has taken the session over, which must then stay as it is. */
bool jm_tracked_release(struct jm_session *session);

#endif
