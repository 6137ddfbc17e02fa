/* Reads what jm_profile_json() is asked. docs/profiling.md lists the fields. */
#ifndef JM_PROFILE_REQUEST_H
#define JM_PROFILE_REQUEST_H

#include <jansson.h>

#include "joulemark.h"
#include "profile/course.h"

typedef JM_ARRAY(struct jm_trial) jm_trials;

/* The words for enum jm_profile_method. */
extern const char *const jm_profile_methods[JM_SEARCH + 1];

jm_status jm_read_plan(const json_t *request, struct jm_plan *plan);

/* The caller frees the trials, also after a failure. */
jm_status jm_read_trials(const json_t *list, jm_trials *trials);

#endif
