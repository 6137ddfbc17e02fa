/* Looks at the machine at the end of each interval: who is there, and what each has a claim to. */
#ifndef JM_JOBS_SURVEY_H
#define JM_JOBS_SURVEY_H

#include "jobs/claims.h"
#include "jobs/drm.h"

struct jm_survey {
    struct jm_membership membership;
    jm_job_cards cards;
    struct jm_drm drm;
    int64_t interval_ns;
    int scan_error; /* an errno, if the latest scan failed */
};

jm_status jm_survey_open(struct jm_survey *survey, const jm_session *session, struct jm_register *jobs,
                         int64_t interval_ns);

/* The interval from then to now. Release its claims with jm_array_free(). */
struct jm_interval jm_survey_take(struct jm_survey *survey, int64_t from_ns);

void jm_survey_close(struct jm_survey *survey);

#endif
