/* Decides which meters make up the total, so that each joule is in it once. */
#ifndef JM_SESSION_COUNTING_H
#define JM_SESSION_COUNTING_H

#include "session/session.h"

/* Sets counted and the notes, and adds a warning where the total holds more than its meters' kinds say.
 * answers has an entry for each meter. False when memory is short. */
bool jm_choose_counted(struct jm_roster *roster, const bool *answers, const struct jm_meter_request *request);

#endif
