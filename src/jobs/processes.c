#include "jobs/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/listing.h"
#include "jobs/procfs.h"

static const int64_t YOUTH_NS = 2 * JM_S;
static const int64_t WARMTH_NS = 4 * JM_S; /* a process is watched for this long after it worked */
static const int64_t SEARCH_GAP_PER_PROCESS_NS = JM_MS;
static const double ROUND_S = 60, SEARCH_ROUND_S = 16;
enum { LEAST_IN_TURN = 8, LEAST_SEARCHED = 128, CLOCKS_IN_TURN = 200, MOST_GENERATIONS = 64 };
static const double UNEXPLAINED_SHARE = 0.05;

static int open_within(const struct jm_processes *processes, int32_t pid, const char *name, int flags) {
    char path[64];
    return processes->folder != NULL && jm_format_text(path, sizeof path, "%d/%s", pid, name)
               ? openat(dirfd(processes->folder), path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags)
               : -1;
}

int jm_process_open_folder(const struct jm_processes *processes, int32_t pid, const char *name) {
    return open_within(processes, pid, name, O_DIRECTORY);
}

/* One read gives all of any file that we ask for. */
ssize_t jm_process_read(const struct jm_processes *processes, int32_t pid, const char *name, char *text,
                        size_t size) {
    const int descriptor = open_within(processes, pid, name, 0);
    const ssize_t length = descriptor >= 0 ? read(descriptor, text, size - 1) : -1;
    if (descriptor >= 0) {
        close(descriptor);
    }
    text[length > 0 ? length : 0] = '\0';
    return length;
}

bool jm_process_is_young(const struct jm_process *process, int64_t now_ns) {
    return process->found_ns != 0 && now_ns - process->found_ns <= YOUTH_NS;
}

static void forget_last_scan(struct jm_processes *processes) {
    size_t kept = 0;
    for (size_t i = 0; i < processes->all.count; i++) {
        struct jm_process *process = &processes->all.at[i];
        process->work_s = process->reaped_s = 0;
        process->was_read = process->is_new = process->is_listed = false;
        process->childs_job = NULL;
        process->job = process->is_zombie ? NULL : process->job;
        if (!process->is_gone && kept++ != i) {
            processes->all.at[kept - 1] = *process;
        }
    }
    processes->all.count = kept;
    processes->read_count = 0;
    processes->busy_s = 0;
}

/* All of a dead process's time is about to show in its parent's reaped time, and has been counted already. */
static void bequeath(struct jm_processes *processes, const struct jm_process *dead, int64_t now_ns) {
    struct jm_process *heir = jm_process_find(processes, dead->parent);
    for (int i = 0; i < MOST_GENERATIONS && heir != NULL && !heir->is_listed; i++) {
        heir = jm_process_find(processes, heir->parent);
    }
    if (heir != NULL) {
        heir->counted_before += dead->own + dead->reaped;
        heir->bereaved_ns = now_ns;
        heir->is_due = true;
        heir->childs_job = dead->job != NULL && dead->job != heir->job ? dead->job : heir->childs_job;
    }
}

static void note_deaths(struct jm_processes *processes, int64_t now_ns) {
    bool has_any = false;
    for (size_t i = 0; i < processes->all.count; i++) {
        struct jm_process *process = &processes->all.at[i];
        if (!process->is_listed) {
            process->is_gone = has_any = true;
            bequeath(processes, process, now_ns);
        }
    }
    /* An orphan has a new parent. */
    for (size_t i = 0; has_any && i < processes->all.count; i++) {
        const struct jm_process *parent = jm_process_find(processes, processes->all.at[i].parent);
        processes->all.at[i].is_due |= parent != NULL && parent->is_gone;
    }
}

/* A process's clock tells whether it has run, at a fifth of the cost of its stat file. */
static bool clock_has_moved(struct jm_process *process) {
#ifdef __linux__
    clockid_t clock = process->clock;
    struct timespec used;
    if ((clock != 0 || clock_getcpuclockid(process->pid, &clock) == 0) && clock_gettime(clock, &used) == 0) {
        const int64_t before_ns = process->clock_ns;
        process->clock = clock;
        process->clock_ns = used.tv_sec * JM_S + used.tv_nsec;
        return process->clock_ns != before_ns;
    }
#endif
    return process->pid > 0;
}

static void read_process(struct jm_processes *processes, struct jm_process *process, int64_t now_ns) {
    char text[1024];
    struct jm_process now = *process;
    processes->read_count++;
    if (jm_process_read(processes, process->pid, "stat", text, sizeof text) < 0 ||
        !jm_parse_process_stat(text, &now)) {
        return;
    }
    now.is_new = process->read_ns == 0 || now.started != process->started;
    if (now.is_new) {
        if (process->read_ns != 0) {
            bequeath(processes, process, now_ns);
        }
        now.job = NULL;
        now.identified_ns = now.descriptors_due_ns = now.counted_before = 0;
        now.found_ns = processes->scans > 0 ? now_ns : 0;
        process->own = process->reaped = 0;
    }
    /* Time from before this interval is no measure of this interval's energy. */
    const bool was_just_read = !now.is_new && process->read_ns == processes->scanned_ns;
    const double elapsed_s = processes->scans > 0 ? jm_seconds(now_ns - processes->scanned_ns) : 0;
    const double most_s = was_just_read ? INFINITY : elapsed_s * fmax(now.threads, 1);
    now.work_s = (float)fmin((double)jm_max_ns(now.own - process->own, 0) * processes->tick_s, most_s);
    now.reaped_s = processes->scans > 0
                       ? (float)((double)jm_max_ns(now.reaped - process->reaped, 0) * processes->tick_s)
                       : 0;
    now.worked_ns = now.work_s > 0 || now.reaped_s > 0 ? now_ns : now.worked_ns;
    now.read_ns = now_ns;
    now.was_read = true;
    now.is_due = false;
    *process = now;
}

static bool is_recent(const struct jm_processes *processes, int64_t then_ns, int64_t within_ns,
                      int64_t now_ns) {
    return then_ns != 0 && (now_ns - then_ns <= within_ns || then_ns == processes->scanned_ns);
}

/* How many to read in this scan, so as to come round to all in that time. */
static size_t turn_of(const struct jm_processes *processes, double round_s, int least, int64_t now_ns) {
    const double share = jm_seconds(now_ns - processes->scanned_ns) / round_s;
    return (size_t)fmax((double)processes->all.count * fmin(share, 1), least);
}

/* Returns the work that it found. */
static double read_those_due(struct jm_processes *processes, int64_t now_ns) {
    const size_t count = processes->all.count;
    const bool has_clocks = processes->has_clocks;
    const size_t in_turn =
        !has_clocks && count <= LEAST_SEARCHED ? count : turn_of(processes, ROUND_S, LEAST_IN_TURN, now_ns);
    for (size_t i = 0; i < in_turn && i < count; i++) {
        processes->all.at[processes->next_in_turn++ % count].is_due = true;
    }
    double work_s = 0;
    for (size_t i = 0; i < count; i++) {
        struct jm_process *process = &processes->all.at[i];
        /* It takes two full scans to find the busy ones. */
        const bool is_warm =
            processes->scans < 2 || is_recent(processes, process->worked_ns, WARMTH_NS, now_ns);
        const bool is_clocks_turn = is_warm || (i + processes->scans) % (1 + count / CLOCKS_IN_TURN) == 0;
        if (!process->is_gone && ((has_clocks ? is_clocks_turn && clock_has_moved(process) : is_warm) ||
                                  process->is_due || process->read_ns == 0 || process->counted_before > 0 ||
                                  is_recent(processes, process->found_ns, YOUTH_NS, now_ns))) {
            read_process(processes, process, now_ns);
            work_s += (double)process->work_s + process->reaped_s;
        }
    }
    return work_s;
}

static void search_in_turn(struct jm_processes *processes, int64_t now_ns) {
    const size_t count = processes->all.count;
    const size_t in_turn = turn_of(processes, SEARCH_ROUND_S, LEAST_SEARCHED, now_ns);
    for (size_t i = 0; i < in_turn && i < count; i++) {
        struct jm_process *process = &processes->all.at[processes->next_in_turn++ % count];
        if (!process->is_gone && !process->was_read) {
            read_process(processes, process, now_ns);
        }
    }
}

/* Work that the machine did and no process explains means that an idle one may have woken. */
static void find_the_woken(struct jm_processes *processes, double explained_s, int64_t now_ns) {
    const double noise_s =
        UNEXPLAINED_SHARE * fmax(processes->busy_s, jm_seconds(now_ns - processes->scanned_ns));
    const bool is_wanted = processes->busy_ticks == 0 || processes->busy_s - explained_s > noise_s;
    if (!processes->has_clocks) {
        if (is_wanted || processes->busy_s == 0) {
            search_in_turn(processes, now_ns);
        }
        return;
    }
    if (!is_wanted || now_ns < processes->search_due_ns) {
        return;
    }
    processes->search_due_ns =
        now_ns + jm_min_ns((int64_t)processes->all.count * SEARCH_GAP_PER_PROCESS_NS, WARMTH_NS);
    for (size_t i = 0; i < processes->all.count; i++) {
        struct jm_process *process = &processes->all.at[i];
        if (!process->is_gone && !process->was_read && clock_has_moved(process)) {
            read_process(processes, process, now_ns);
        }
    }
}

/* A child may be reaped just after its parent was read, so what it leaves is kept for one more scan. No
 * longer: a parent that ignores its children never gets their time. */
static void discount_children(struct jm_processes *processes, int64_t now_ns) {
    for (size_t i = 0; i < processes->all.count; i++) {
        struct jm_process *process = &processes->all.at[i];
        if (process->counted_before > 0) {
            const int64_t reaped = llround(process->reaped_s / processes->tick_s);
            const int64_t twice = jm_min_ns(reaped, process->counted_before);
            process->reaped_s = (float)((double)(reaped - twice) * processes->tick_s);
            process->counted_before = process->bereaved_ns == now_ns ? process->counted_before - twice : 0;
        }
    }
}

bool jm_processes_scan(struct jm_processes *processes, int64_t now_ns) {
    forget_last_scan(processes);
    if (!jm_processes_list(processes, now_ns)) {
        return false;
    }
    if (processes->scans == 0) {
        processes->tick_s = 1.0 / (double)sysconf(_SC_CLK_TCK);
        processes->self = jm_own_number(dirfd(processes->folder), &processes->has_clocks);
    }
    const int64_t busy_ticks = jm_machine_busy_ticks();
    if (processes->busy_ticks > 0 && busy_ticks > processes->busy_ticks) {
        processes->busy_s = (double)(busy_ticks - processes->busy_ticks) * processes->tick_s;
    }
    processes->busy_ticks = busy_ticks;
    note_deaths(processes, now_ns);
    find_the_woken(processes, read_those_due(processes, now_ns), now_ns);
    discount_children(processes, now_ns);
    processes->scanned_ns = now_ns;
    processes->scans++;
    return true;
}

void jm_processes_free(struct jm_processes *processes) {
    if (processes->folder != NULL) {
        closedir(processes->folder);
    }
    jm_array_free(&processes->all);
}
