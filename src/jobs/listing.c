#include "jobs/listing.h"

#include <dirent.h>
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/procfs.h"
#include "platform/paths.h"

/* It finds what a census cannot: numbers that were chosen, or that have come full circle. */
static const int64_t LISTING_GAP_NS = 10 * JM_S;

static int by_pid(const void *a, const void *b) {
    return ((const struct jm_process *)a)->pid - ((const struct jm_process *)b)->pid;
}

static struct jm_process *find_among(struct jm_process *first, size_t count, int32_t pid) {
    while (count > 1) {
        const size_t half = count / 2;
        first += first[half].pid <= pid ? half : 0;
        count -= half;
    }
    return count == 1 && first->pid == pid ? first : NULL;
}

struct jm_process *jm_process_find(const struct jm_processes *processes, int32_t pid) {
    return find_among(processes->all.at, processes->all.count, pid);
}

/* New numbers are mostly above the old ones, so little has to move. */
static void merge_newcomers(struct jm_processes *processes, size_t known) {
    struct jm_process *all = processes->all.at;
    const size_t count = processes->all.count - known;
    qsort(all + known, count, sizeof *all, by_pid);
    struct jm_process *newcomers =
        known > 0 && all[known].pid < all[known - 1].pid ? malloc(count * sizeof *all) : NULL;
    if (newcomers == NULL) {
        processes->all.count = known > 0 && all[known].pid < all[known - 1].pid ? known : known + count;
        return;
    }
    memcpy(newcomers, all + known, count * sizeof *all);
    for (size_t left = count; left > 0;) {
        struct jm_process *to = &all[known + left - 1];
        *to = known > 0 && all[known - 1].pid > newcomers[left - 1].pid ? all[--known] : newcomers[--left];
    }
    free(newcomers);
}

static bool list_folder(struct jm_processes *processes) {
    if (processes->folder != NULL) {
        closedir(processes->folder);
    }
    processes->folder = opendir(jm_procfs_root());
    if (processes->folder == NULL) {
        return false;
    }
    const size_t known = processes->all.count;
    errno = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(processes->folder)) != NULL; errno = 0) {
        const int32_t pid = entry->d_name[0] != '0' ? jm_parse_pid(entry->d_name) : 0;
        struct jm_process *process = find_among(processes->all.at, known, pid);
        if (process != NULL) {
            /* A number that has gone to another process has another folder. */
            process->is_due |= process->inode != entry->d_ino;
            process->inode = entry->d_ino;
            process->is_listed = true;
        } else if (pid > 0) {
            (void)jm_array_push(&processes->all,
                                (struct jm_process){.pid = pid, .inode = entry->d_ino, .is_listed = true});
        }
    }
    const int error = errno;
    if (processes->all.count > known) {
        merge_newcomers(processes, known);
    }
    errno = error;
    return error == 0;
}

/* Threads have no such clock. */
static bool has_clock(int32_t pid) {
#ifdef __linux__
    clockid_t clock = 0;
    return clock_getcpuclockid(pid, &clock) == 0;
#else
    return pid > 0;
#endif
}

static bool has_folder(const struct jm_processes *processes, int32_t pid) {
    char name[16];
    return jm_format_text(name, sizeof name, "%d", pid) &&
           faccessat(dirfd(processes->folder), name, F_OK, 0) == 0;
}

/* With as many tasks as before and none of the new ones left, no old one has ended. */
static bool has_only_passers_by(const struct jm_processes *processes, struct jm_census before) {
    bool are_gone = processes->census.tasks == before.tasks;
    for (int32_t pid = processes->census.last_pid; are_gone && pid > before.last_pid; pid--) {
        are_gone = !has_folder(processes, pid);
    }
    return are_gone;
}

/* Asking after each known process, and each number given out since, costs far less than a listing. */
static void call_roll(struct jm_processes *processes, struct jm_census before, int32_t after_pid) {
    const int32_t last_pid = processes->census.last_pid;
    const bool are_all_alive = has_only_passers_by(processes, before);
    const size_t known = processes->all.count;
    for (size_t i = 0; i < known; i++) {
        struct jm_process *process = &processes->all.at[i];
        process->is_listed = are_all_alive || has_clock(process->pid) || has_folder(processes, process->pid);
        process->is_due |= process->pid > after_pid && process->pid <= last_pid;
    }
    for (int32_t pid = last_pid; pid > after_pid; pid--) {
        if (find_among(processes->all.at, known, pid) == NULL && has_clock(pid) &&
            has_folder(processes, pid)) {
            (void)jm_array_push(&processes->all, (struct jm_process){.pid = pid, .is_listed = true});
        }
    }
    if (processes->all.count > known) {
        merge_newcomers(processes, known);
    }
}

bool jm_processes_list(struct jm_processes *processes, int64_t now_ns) {
    const struct jm_census before = processes->census;
    const struct jm_census census = processes->has_clocks ? jm_read_census() : (struct jm_census){0};
    /* A process that was being born at the last census had its number, but could not yet be found. */
    const int32_t after_pid = processes->earlier_last_pid;
    processes->earlier_last_pid = before.last_pid;
    processes->census = census;
    if (census.last_pid != 0 && census.last_pid == before.last_pid && census.tasks == before.tasks) {
        for (size_t i = 0; i < processes->all.count; i++) {
            processes->all.at[i].is_listed = true;
        }
        return true;
    }
    if (after_pid != 0 && after_pid <= before.last_pid && before.last_pid <= census.last_pid &&
        (size_t)(census.last_pid - after_pid) <= 2 * processes->all.count &&
        now_ns - processes->listed_ns < LISTING_GAP_NS) {
        call_roll(processes, before, after_pid);
        return true;
    }
    processes->listed_ns = now_ns;
    if (list_folder(processes)) {
        return true;
    }
    processes->census = (struct jm_census){0};
    return false;
}
