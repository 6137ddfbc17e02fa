#include "meters/linux/neighbours.h"

#include <dirent.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/descendants.h"
#include "meters/linux/environment.h"
#include "meters/linux/gpu_users.h"
#include "platform/clock.h"
#include "platform/files.h"
#include "platform/paths.h"
#include "platform/thread.h"

static const int64_t GAP_NS = 400 * JM_MS;
static const int64_t PATIENCE_NS = 100 * JM_MS;
static const double DESKTOP_SM_PCT = 5; /* a desktop is on its card all the time, and mostly does less */

struct card {
    char name[sizeof((struct jm_meter_info *)NULL)->name];
    struct jm_user_watch *watch;
    struct jm_gpu_users users;
    int32_t suspect; /* a process that /proc did not show at the last look */
    bool is_shared;
};

struct jm_neighbours {
    JM_ARRAY(struct card) cards;
    bool (*is_descendant)(int32_t pid);
    struct jm_descendants tree;
    bool has_walked; /* in this look */
    jm_gpu_user_list ours;

    struct jm_monitor monitor;
    size_t shared_count;
    const struct card *first_shared;
    char first_neighbour[64];
    bool is_stopping, has_thread;
};

static bool shares_variable(int32_t pid, const char *name) {
    const char *ours = getenv(name);
    char theirs[256];
    return ours != NULL && jm_process_variable(pid, name, theirs, sizeof theirs) && strcmp(ours, theirs) == 0;
}

/* The ranks of one launch are one job, and count a card once between them. */
static bool is_fellow_rank(int32_t pid) {
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    return (tasks != NULL && strcmp(tasks, "1") != 0 && shares_variable(pid, "SLURM_JOB_ID") &&
            shares_variable(pid, "SLURM_STEP_ID")) ||
           (getenv("LOCAL_RANK") != NULL && shares_variable(pid, "MASTER_ADDR") &&
            shares_variable(pid, "MASTER_PORT")) ||
           shares_variable(pid, "PMIX_NAMESPACE");
}

static bool is_in_tree(struct jm_neighbours *neighbours, int32_t pid) {
    if (!neighbours->has_walked) {
        (void)jm_descendants_walk(&neighbours->tree);
        neighbours->has_walked = true;
    }
    for (size_t i = 0; i < neighbours->tree.list.count; i++) {
        if (neighbours->tree.list.at[i].pid == pid) {
            return true;
        }
    }
    return false;
}

static bool is_ours(struct jm_neighbours *neighbours, int32_t pid) {
    return jm_gpu_user_find(&neighbours->ours, pid) != NULL || neighbours->is_descendant(pid) ||
           is_in_tree(neighbours, pid) || is_fellow_rank(pid);
}

static bool holds_a_card(int32_t pid) {
    char path[PATH_MAX];
    DIR *folder = jm_format_text(path, sizeof path, "%s/%d/fd", jm_procfs_root(), pid) ? opendir(path) : NULL;
    bool holds = false;
    for (const struct dirent *entry = NULL; folder != NULL && !holds && (entry = readdir(folder)) != NULL;) {
        char target[256] = "";
        holds = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                (strstr(target, "/dev/nvidia") != NULL || strcmp(target, "/dev/dxg") == 0);
    }
    if (folder != NULL) {
        closedir(folder);
    }
    return holds;
}

/* In a container the driver may list the command's own processes by the host's numbers. */
static size_t count_unlisted_holders(const struct jm_neighbours *neighbours, const struct card *card) {
    size_t count = 0;
    for (size_t i = 0; i < neighbours->tree.list.count; i++) {
        const int32_t pid = neighbours->tree.list.at[i].pid;
        count += jm_gpu_user_find(&card->users.list, pid) == NULL && holds_a_card(pid);
    }
    return count;
}

/* False if /proc does not show it. */
static bool describe(int32_t pid, char *text, size_t size) {
    char path[PATH_MAX], name[32];
    jm_format_text(path, sizeof path, "%s/%d/comm", jm_procfs_root(), pid);
    const bool is_shown = jm_read_line(path, name, sizeof name);
    jm_format_text(text, size, "pid %d%s%s", pid, is_shown ? ", " : "", is_shown ? name : "");
    jm_make_printable(text);
    return is_shown;
}

/* A neighbour's number, or 0. One that /proc does not show may be ours and just gone, so it must stay. */
static int32_t find_neighbour(struct jm_neighbours *neighbours, struct card *card, bool is_before_command,
                              jm_gpu_user_list *ours) {
    const int32_t suspect = card->suspect;
    size_t hidden = 0;
    bool has_stayed = false;
    char text[sizeof neighbours->first_neighbour];
    card->suspect = 0;
    for (size_t i = 0; i < card->users.list.count; i++) {
        const struct jm_gpu_user *user = &card->users.list.at[i];
        if (user->only_draws && card->users.has_work && user->work < DESKTOP_SM_PCT) {
            continue;
        }
        if (is_ours(neighbours, user->pid)) {
            (void)jm_gpu_user_entry(ours, user->pid);
        } else if (describe(user->pid, text, sizeof text) || is_before_command) {
            return user->pid;
        } else if (card->users.is_listed) {
            hidden++;
            has_stayed |= user->pid == suspect;
            card->suspect = has_stayed ? suspect : user->pid;
        }
    }
    card->suspect = hidden > 0 && hidden > count_unlisted_holders(neighbours, card) ? card->suspect : 0;
    return has_stayed ? card->suspect : 0;
}

static void look(struct jm_neighbours *neighbours, bool is_before_command) {
    for (size_t i = 0; i < neighbours->cards.count; i++) {
        if (!neighbours->cards.at[i].is_shared) {
            jm_user_watch_ask(neighbours->cards.at[i].watch);
        }
    }
    const int64_t until_ns = jm_now_ns() + PATIENCE_NS;
    jm_gpu_user_list ours = {0};
    for (size_t i = 0; i < neighbours->cards.count; i++) {
        struct card *card = &neighbours->cards.at[i];
        neighbours->has_walked = false;
        const bool is_answered = !card->is_shared &&
                                 jm_user_watch_take(card->watch, until_ns, &card->users) &&
                                 !card->users.has_failed;
        const int32_t pid = is_answered ? find_neighbour(neighbours, card, is_before_command, &ours) : 0;
        if (pid != 0) {
            card->is_shared = true;
            jm_lock(&neighbours->monitor);
            if (neighbours->shared_count++ == 0) {
                neighbours->first_shared = card;
                describe(pid, neighbours->first_neighbour, sizeof neighbours->first_neighbour);
            }
            jm_unlock(&neighbours->monitor);
        }
    }
    jm_array_free(&neighbours->ours);
    neighbours->ours = ours;
}

static void release(struct jm_neighbours *neighbours) {
    for (size_t i = 0; i < neighbours->cards.count; i++) {
        jm_user_watch_stop(neighbours->cards.at[i].watch);
        jm_array_free(&neighbours->cards.at[i].users.list);
    }
    jm_array_free(&neighbours->cards);
    jm_array_free(&neighbours->ours);
    jm_descendants_close(&neighbours->tree);
    jm_monitor_destroy(&neighbours->monitor);
    free(neighbours);
}

static void *keep_looking(void *argument) {
    struct jm_neighbours *neighbours = argument;
    jm_lock(&neighbours->monitor);
    for (int64_t due_ns = jm_now_ns() + GAP_NS / 2; !neighbours->is_stopping;) {
        if (!jm_wait_until(&neighbours->monitor, due_ns)) {
            jm_unlock(&neighbours->monitor);
            look(neighbours, false);
            due_ns = jm_now_ns() + GAP_NS;
            jm_lock(&neighbours->monitor);
        }
    }
    const bool is_abandoned = !neighbours->has_thread;
    neighbours->has_thread = false;
    jm_wake_all(&neighbours->monitor);
    jm_unlock(&neighbours->monitor);
    if (is_abandoned) {
        release(neighbours);
    }
    return NULL;
}

struct jm_neighbours *jm_neighbours_watch(const struct jm_meter_info *meters, size_t count,
                                          bool (*is_descendant)(int32_t pid)) {
    struct jm_neighbours *neighbours = calloc(1, sizeof *neighbours);
    if (neighbours == NULL) {
        return NULL;
    }
    neighbours->is_descendant = is_descendant;
    jm_monitor_init(&neighbours->monitor);
    jm_descendants_open(&neighbours->tree);
    for (size_t i = 0; i < count && jm_array_reserve(&neighbours->cards, count); i++) {
        struct card card = {.watch = meters[i].counted ? jm_user_watch_start(&meters[i]) : NULL};
        if (card.watch != NULL) {
            jm_copy_text(card.name, sizeof card.name, meters[i].name);
            neighbours->cards.at[neighbours->cards.count++] = card;
        }
    }
    look(neighbours, true);
    neighbours->has_thread = true;
    if (neighbours->cards.count == 0 || !jm_thread_start(keep_looking, neighbours)) {
        release(neighbours);
        return NULL;
    }
    return neighbours;
}

bool jm_neighbours_found(struct jm_neighbours *neighbours, struct jm_notice *notice) {
    jm_lock(&neighbours->monitor);
    const size_t count = neighbours->shared_count;
    if (count > 0) {
        *notice = (struct jm_notice){JM_NOTICE_WARNING, "gpu_shared",
                                     .cure = "joulemark agent divides a card's energy among its jobs"};
        jm_copy_text(notice->subject, sizeof notice->subject, neighbours->first_shared->name);
        if (count > 1) {
            jm_format_text(notice->subject, sizeof notice->subject, "%.96s and %zu more",
                           neighbours->first_shared->name, count - 1);
        }
        jm_format_text(notice->reason, sizeof notice->reason,
                       "shared with another process (%s), whose energy is in the total too",
                       neighbours->first_neighbour);
    }
    jm_unlock(&neighbours->monitor);
    return count > 0;
}

/* Reading another process's files can block, so the thread may be left to clear up. */
void jm_neighbours_stop(struct jm_neighbours *neighbours) {
    if (neighbours == NULL) {
        return;
    }
    const int64_t until_ns = jm_now_ns() + 3 * PATIENCE_NS;
    jm_lock(&neighbours->monitor);
    neighbours->is_stopping = true;
    jm_wake_all(&neighbours->monitor);
    while (neighbours->has_thread && jm_wait_until(&neighbours->monitor, until_ns)) {
    }
    const bool has_ended = !neighbours->has_thread;
    neighbours->has_thread = false;
    jm_unlock(&neighbours->monitor);
    if (has_ended) {
        release(neighbours);
    }
}
