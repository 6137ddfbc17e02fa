/* Jobs as others see them. */
#ifndef JM_JOBS_VIEW_H
#define JM_JOBS_VIEW_H

#include "jobs/register.h"

/* With since_return, a job that came back is shown without what it had before. */
void jm_job_show(const struct jm_register *jobs, const struct jm_job_record *job, bool since_return,
                 jm_job_visitor *visit, void *context);

/* The reply to GET /jobs. */
jm_status jm_register_json(const struct jm_register *jobs, char **json);

double jm_job_coverage(const struct jm_job_record *job);

/* Joules by label, for those that have any. NULL when memory is short. */
json_t *jm_attributions_json(const double joules[JM_ATTRIBUTIONS]);

void jm_describe_low_coverage(double coverage, char *sentence, size_t size);

#endif
