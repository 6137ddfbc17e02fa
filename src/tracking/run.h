/* A tracked run: a result with an id and a project. docs/tracking.md lists the fields. */
#ifndef JM_TRACKING_RUN_H
#define JM_TRACKING_RUN_H

#include <jansson.h>
#include <stdbool.h>

#include "joulemark.h"

enum {
    JM_RUN_ID_SIZE = 33, /* 32 hex digits */
    JM_LONGEST_PROJECT = 128,
    JM_LONGEST_RUN_NAME = 512,
    JM_DEEPEST_RUN = 8,         /* levels of JSON */
    JM_LARGEST_UPLOAD = 4 << 20 /* bytes */
};

/* 1 to JM_LONGEST_PROJECT bytes of UTF-8, without control characters. */
jm_status jm_project_check(const char *project);

/* The result with a new id, the project, and the fields that it lacks. An id of its own becomes "job_id".
 * NULL when memory is short. */
json_t *jm_run_new(const json_t *result, const char *project);

/* JM_INVALID, naming the field, unless each field that readers rely on has its type and a possible value.
 * Other fields pass, so that a newer client can upload to an older server. */
jm_status jm_run_check(const json_t *run);

/* Whether its warnings say that another run may hold the same joules. */
bool jm_run_is_shared(const json_t *run);

/* Whether it is an agent's summary of phases, which has no energy by design: the jobs have those joules. */
bool jm_run_is_phases_only(const json_t *run);

/* Its meters. A job has only "devices", whose name, kind and energy_j then stand in. A new reference. */
json_t *jm_run_meters(const json_t *run);

#endif
