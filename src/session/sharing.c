#include "session/sharing.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "meters/linux/neighbours.h"
#include "platform/descriptor.h"
#include "platform/files.h"
#include "session/card_file.h"

enum { MOST_GENERATIONS = 256, MOST_READERS = 1024 };

/* A process loses its locks on a file when it closes any descriptor of it, so its sessions share one. */
struct jm_presence {
    struct jm_presence *next;
    struct stat file;
    int descriptor;
    pid_t owner; /* a forked child has its parent's list, but none of its locks */
    size_t sessions;
    char name[sizeof((struct jm_meter_info *)NULL)->name];
};

static struct jm_presence *presences;
static _Atomic pid_t list_holder;

/* Not a mutex, which a fork could leave locked for good: a child takes this over from its parent. */
static void lock_list(void) {
    const pid_t self = getpid();
    while (atomic_exchange(&list_holder, self) == self) {
        sched_yield();
    }
}

static void unlock_list(void) {
    atomic_store(&list_holder, 0);
}

static struct jm_presence *find_presence(const char *path) {
    struct stat file;
    struct jm_presence *presence = stat(path, &file) == 0 ? presences : NULL;
    while (presence != NULL && (presence->owner != getpid() || presence->file.st_dev != file.st_dev ||
                                presence->file.st_ino != file.st_ino)) {
        presence = presence->next;
    }
    return presence;
}

/* Each process locks the byte of its own number, so that all of them can be listed. */
static struct jm_presence *add_presence(const char *path, const char *name) {
    struct jm_presence made = {.next = presences, .owner = getpid()};
    made.descriptor = jm_open_aside(path, O_RDWR | O_CREAT | O_NONBLOCK, 0600);
    if (made.descriptor < 0) {
        return NULL;
    }
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = made.owner, .l_len = 1};
    const bool is_held =
        fstat(made.descriptor, &made.file) == 0 && fcntl(made.descriptor, F_SETLK, &lock) == 0;
    struct jm_presence *presence = is_held ? malloc(sizeof *presence) : NULL;
    if (presence == NULL) {
        close(made.descriptor);
        return NULL;
    }
    jm_copy_text(made.name, sizeof made.name, name);
    *presence = made;
    presences = presence;
    return presence;
}

void jm_sharing_join(struct jm_sharing *sharing, const struct jm_meter_info *card) {
    char path[PATH_MAX];
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
    const bool has_room = jm_array_reserve(&sharing->cards, sharing->cards.count + 1);
    if (!has_room || !jm_card_path(card, "readers", path, sizeof path)) {
        return;
    }
    lock_list();
    struct jm_presence *presence = find_presence(path);
    presence = presence != NULL ? presence : add_presence(path, card->name);
    if (presence != NULL) {
        presence->sessions++;
        sharing->cards.at[sharing->cards.count++] = presence;
    }
    unlock_list();
}

void jm_sharing_leave(struct jm_sharing *sharing) {
#ifdef __linux__
    jm_neighbours_stop(sharing->neighbours);
    sharing->neighbours = NULL;
#endif
    lock_list();
    for (size_t i = 0; i < sharing->cards.count; i++) {
        sharing->cards.at[i]->sessions--;
    }
    for (struct jm_presence **link = &presences; *link != NULL;) {
        struct jm_presence *presence = *link;
        if (presence->sessions > 0 || presence->owner != getpid()) {
            link = &presence->next;
        } else {
            *link = presence->next;
            close(presence->descriptor);
            free(presence);
        }
    }
    unlock_list();
    jm_array_free(&sharing->cards);
}

/* 0 if unknown. Locks name processes as our own /proc does, whatever JOULEMARK_PROCFS says. */
static pid_t parent_of(pid_t process) {
    if (process == getpid()) {
        return getppid();
    }
    char path[32], text[2048];
    jm_format_text(path, sizeof path, "/proc/%d/stat", process);
    /* "pid (name) S parent", where the name may hold brackets itself. */
    const char *name_end = jm_read_file(path, text, sizeof text, NULL) ? strrchr(text, ')') : NULL;
    return name_end != NULL && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

static bool descends_from(pid_t process, pid_t ancestor) {
    for (int i = 0; i < MOST_GENERATIONS && process > 0 && process != ancestor; i++) {
        process = parent_of(process);
    }
    return process > 0 && process == ancestor;
}

/* The kernel names any one lock in a range, so the range is narrowed until the lowest is known. False if
 * there is none from that byte on. */
static bool lowest_lock(int descriptor, off_t from, struct flock *lowest) {
    bool is_found = false;
    for (off_t length = 0; !is_found || length > 0; length = lowest->l_start - from) {
        struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = from, .l_len = length};
        if (fcntl(descriptor, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) {
            break;
        }
        *lowest = lock;
        is_found = true;
    }
    return is_found;
}

static bool has_stranger(const struct jm_presence *card) {
    struct flock lock = {0};
    for (int i = 0; i < MOST_READERS && lowest_lock(card->descriptor, lock.l_start + 1, &lock); i++) {
        if (!descends_from(card->owner, lock.l_pid) && !descends_from(lock.l_pid, card->owner)) {
            return true;
        }
    }
    return false;
}

#ifdef __linux__
static bool is_descendant(int32_t process) {
    return descends_from(process, getpid());
}

void jm_sharing_watch_users(struct jm_sharing *sharing, const struct jm_meter_info *meters, size_t count) {
    sharing->neighbours = jm_neighbours_watch(meters, count, is_descendant);
}
#else
void jm_sharing_watch_users(struct jm_sharing *sharing, const struct jm_meter_info *meters, size_t count) {
    (void)sharing, (void)meters, (void)count;
}
#endif

bool jm_sharing_check(struct jm_sharing *sharing, struct jm_notice *notice) {
#ifdef __linux__
    if (sharing->neighbours != NULL && !sharing->has_warned_of_neighbours &&
        jm_neighbours_found(sharing->neighbours, notice)) {
        sharing->has_warned_of_neighbours = true;
        return true;
    }
#endif
    const char *first = NULL;
    size_t shared = 0;
    for (size_t i = 0; !sharing->has_warned && i < sharing->cards.count; i++) {
        if (has_stranger(sharing->cards.at[i]) && shared++ == 0) {
            first = sharing->cards.at[i]->name;
        }
    }
    if (shared == 0) {
        return false;
    }
    *notice =
        (struct jm_notice){JM_NOTICE_WARNING, "device_shared", "",
                           "shared with a session in another process, and each reports the whole device",
                           "their figures must not be added"};
    if (shared == 1) {
        jm_copy_text(notice->subject, sizeof notice->subject, first);
    } else {
        jm_format_text(notice->subject, sizeof notice->subject, "%.96s and %zu more", first, shared - 1);
    }
    sharing->has_warned = true;
    return true;
}
