/* One job as a line of the saved file. docs/jobs.md describes the format. */
#ifndef JM_JOBS_JOURNAL_LINE_H
#define JM_JOBS_JOURNAL_LINE_H

#include "jobs/register.h"

/* Both are NULL when memory is short. */
json_t *jm_job_line(const struct jm_register *jobs, const struct jm_job_record *job);
json_t *jm_job_figures(const struct jm_register *jobs, const struct jm_job_record *job);

/* Adds the job, or replaces an earlier line's. False, with no job changed, if the line makes no sense. */
bool jm_job_line_apply(struct jm_register *jobs, const json_t *line);

/* Fills a record that has no parts yet. */
bool jm_job_figures_read(struct jm_register *jobs, const json_t *figures, struct jm_job_record *job);

#endif
