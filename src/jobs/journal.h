/* Keeps the jobs in a file: a heading, then a line for each change. It is written anew when it has grown. */
#ifndef JM_JOBS_JOURNAL_H
#define JM_JOBS_JOURNAL_H

#include <limits.h>

#include "jobs/register.h"
#include "session/json.h"

struct jm_journal {
    char path[PATH_MAX];
    char boot[64];
    int lock, file; /* descriptors, or -1. Without the lock nothing is saved. */
    size_t lines;
    jm_text unwritten;
};

struct jm_journal_reading {
    size_t damaged_lines, first_damaged_line;
    bool is_same_boot;
};

/* The node's file. False where the environment names no home. */
bool jm_journal_path(const char *node, char *path, size_t size);

/* Adds the file's jobs to the register. JM_NOT_FOUND if there is no file, and JM_INVALID for a later version.
 */
jm_status jm_journal_read(const char *path, struct jm_register *jobs, struct jm_journal_reading *reading);

bool jm_journal_has_agent(const char *path);

/* Locks the node's file and reads it; a damaged one is set aside first. On failure nothing will be saved. */
jm_status jm_journal_open(struct jm_journal *journal, const char *node, struct jm_register *jobs,
                          struct jm_journal_reading *reading);

/* Notes the job as it is now, for the next save. */
void jm_journal_add(struct jm_journal *journal, const struct jm_register *jobs, struct jm_job_record *job);

/* Writes what was noted, and the running jobs that have changed. After a failure, the next save writes all.
 */
jm_status jm_journal_save(struct jm_journal *journal, struct jm_register *jobs);

void jm_journal_close(struct jm_journal *journal);

#endif
