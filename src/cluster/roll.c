#include "cluster/roll.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/descriptor.h"
#include "platform/files.h"
#include "session/card_file.h"
#include "session/json.h"

/* The bytes that are locked: by the one rank that reads or writes, and from there on one by each that is
 * running. */
enum { TURN, PRESENCE };

/* A stopped rank must not hold up the others for good. */
#define PATIENCE_NS (30 * JM_S)

static bool set_lock(int descriptor, off_t byte, short type) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(descriptor, F_SETLK, &lock) == 0;
}

static bool await_turn(int descriptor) {
    const int64_t deadline_ns = jm_now_ns() + PATIENCE_NS;
    while (!set_lock(descriptor, TURN, F_WRLCK)) {
        if ((errno != EAGAIN && errno != EACCES && errno != EINTR) || jm_now_ns() > deadline_ns) {
            return false;
        }
        jm_sleep_until(jm_now_ns() + 5 * JM_MS);
    }
    return true;
}

/* By another process. A length of 0 has no end. */
static bool is_locked(int descriptor, off_t from, off_t length) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = from, .l_len = length};
    return fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool others_run(int descriptor) {
    return is_locked(descriptor, PRESENCE, 0);
}

static bool is_still_named(const struct cluster_roll *roll) {
    struct stat held, named;
    return fstat(roll->descriptor, &held) == 0 && stat(roll->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

bool cluster_roll_join(struct cluster_roll *roll, uint64_t key, int rank) {
    enum { MOST_TRIES = 100 };
    roll->rank = rank;
    struct jm_meter_info owner = {0};
    jm_format_text(owner.id, sizeof owner.id, "%016" PRIx64, key);
    bool may_retry = jm_card_path(&owner, "ranks", roll->path, sizeof roll->path);
    /* The last of the earlier ranks may remove the file between our opening and our turn. */
    for (int i = 0; may_retry && i < MOST_TRIES; i++) {
        roll->descriptor = jm_open_aside(roll->path, O_RDWR | O_CREAT | O_APPEND, 0600);
        if (roll->descriptor < 0) {
            return false;
        }
        may_retry = await_turn(roll->descriptor);
        roll->is_open = may_retry && is_still_named(roll) &&
                        (others_run(roll->descriptor) || ftruncate(roll->descriptor, 0) == 0) &&
                        set_lock(roll->descriptor, PRESENCE + rank, F_RDLCK) &&
                        set_lock(roll->descriptor, TURN, F_UNLCK);
        if (roll->is_open) {
            return true;
        }
        close(roll->descriptor);
    }
    return false;
}

bool cluster_roll_has_company(const struct cluster_roll *roll) {
    return roll->is_open && ((roll->rank > 0 && is_locked(roll->descriptor, PRESENCE, roll->rank)) ||
                             is_locked(roll->descriptor, PRESENCE + roll->rank + 1, 0));
}

json_t *cluster_roll_take(struct cluster_roll *roll) {
    struct stat file;
    if (!roll->is_open || !await_turn(roll->descriptor) || fstat(roll->descriptor, &file) != 0) {
        return NULL;
    }
    const size_t size = (size_t)file.st_size;
    char *text = calloc(size + 1, 1);
    json_t *entries =
        text != NULL && pread(roll->descriptor, text, size, 0) == (ssize_t)size ? json_array() : NULL;
    for (const char *line = text; entries != NULL && *line != '\0'; line += strspn(line, "\n")) {
        const size_t length = strcspn(line, "\n");
        /* Half a line is from a rank that was killed before it reported anything. */
        json_array_append_new(entries, json_loadb(line, length, 0, NULL));
        line += length;
    }
    free(text);
    return entries;
}

bool cluster_roll_append(const struct cluster_roll *roll, const json_t *entry) {
    jm_text text = {0};
    const bool is_written = jm_text_add(&text, "\n") && jm_text_add_json(&text, json_deep_copy(entry)) &&
                            jm_write_all(roll->descriptor, text.at, text.count);
    jm_array_free(&text);
    return is_written;
}

void cluster_roll_leave(struct cluster_roll *roll) {
    if (!roll->is_open) {
        return;
    }
    if (set_lock(roll->descriptor, TURN, F_WRLCK) && !others_run(roll->descriptor)) {
        unlink(roll->path);
    }
    close(roll->descriptor);
    roll->is_open = false;
}
