/* Every process in /proc, and the CPU time that each used since the last scan. A scan reads only those that
 * may have changed, and a few more in turn. */
#ifndef JM_JOBS_PROCESSES_H
#define JM_JOBS_PROCESSES_H

#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

struct jm_job_record;

struct jm_process {
    int32_t pid, parent, session, threads;
    int32_t clock; /* its CPU clock, or 0 */
    uint64_t inode;
    int64_t clock_ns;
    int64_t started, own, reaped; /* in ticks, as /proc gives them; reaped is its dead children's time */
    int64_t counted_before;       /* of the time that is about to be added to reaped */
    int64_t found_ns, read_ns, worked_ns, bereaved_ns;
    float work_s, reaped_s; /* in this scan; the second is of children, and was not counted as theirs */
    char name[32];
    bool is_kernels, is_exiting, is_zombie;
    bool is_due;  /* set it to have the next scan read it */
    bool is_gone; /* it stays until the next scan */
    bool was_read, is_new, is_listed;

    /* The scan only clears these, when the number goes to another process. */
    struct jm_job_record *job;
    int64_t identified_ns, descriptors_due_ns;

    struct jm_job_record *childs_job; /* of a child that ended in this scan */
};

/* How many tasks there are, and the latest number that the kernel gave out. Zeroed where that is unknown. */
struct jm_census {
    int32_t tasks, last_pid;
};

/* A zeroed table is empty. */
struct jm_processes {
    JM_ARRAY(struct jm_process) all; /* by pid */
    void *folder;
    int32_t self;    /* as /proc numbers it, or 0 */
    bool has_clocks; /* /proc is the kernel's, and of our PID namespace */
    struct jm_census census;
    int32_t earlier_last_pid; /* of the census before that */
    uint64_t scans;
    size_t next_in_turn, read_count;
    int64_t scanned_ns, listed_ns, search_due_ns, busy_ticks;
    double tick_s;
    double busy_s; /* of the whole machine in this scan; 0 if unknown */
};

/* False, with errno, if /proc cannot be listed. Every process then stays, and has done no work. */
bool jm_processes_scan(struct jm_processes *processes, int64_t now_ns);

struct jm_process *jm_process_find(const struct jm_processes *processes, int32_t pid);

/* It may yet be moved to its job, or open its device. */
bool jm_process_is_young(const struct jm_process *process, int64_t now_ns);

/* Reads what fits of a file in a process's folder, and ends it with a NUL. Returns its length, or -1. */
ssize_t jm_process_read(const struct jm_processes *processes, int32_t pid, const char *name, char *text,
                        size_t size);

/* A descriptor for a folder within a process's, or -1. */
int jm_process_open_folder(const struct jm_processes *processes, int32_t pid, const char *name);

void jm_processes_free(struct jm_processes *processes);

#endif
