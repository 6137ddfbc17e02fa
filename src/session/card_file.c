#include "session/card_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "platform/descriptor.h"
#include "platform/files.h"
#include "platform/paths.h"

/* Never read on another machine, since it holds instants of this one's clock. */
struct stored_anchor {
    int64_t unix_offset_ns, asked_ns, answered_ns;
    uint64_t energy_uj;
};

static bool find_folder(char *folder, size_t size) {
    if (jm_home_path(JM_HOME_CACHE, "cards", folder, size) && jm_make_folders(folder) &&
        access(folder, W_OK) == 0) {
        return true;
    }
    const char *temporary = getenv("TMPDIR");
    struct stat status;
    return jm_format_text(folder, size, "%s/joulemark-%ju",
                          temporary != NULL && *temporary != '\0' ? temporary : "/tmp",
                          (uintmax_t)geteuid()) &&
           (mkdir(folder, 0700) == 0 || errno == EEXIST) && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & 077) == 0;
}

bool jm_card_path(const struct jm_meter_info *card, const char *ending, char *path, size_t size) {
    char name[256];
    jm_format_text(name, sizeof name, "%s.%s", card->id, ending);
    for (char *slash = strchr(name, '/'); slash != NULL; slash = strchr(slash, '/')) {
        *slash = '_';
    }
    char folder[PATH_MAX];
    return find_folder(folder, sizeof folder) && jm_format_text(path, size, "%s/%s", folder, name);
}

bool jm_card_driver_path(const struct jm_meter_info *card, const char *kind, char *path, size_t size) {
    char ending[sizeof card->driver + 16];
    jm_format_text(ending, sizeof ending, "%s.%s", card->driver, kind);
    return jm_card_path(card, ending, path, size);
}

struct jm_verdict jm_card_recall(const struct jm_meter_info *card) {
    char path[PATH_MAX];
    char line[64];
    char *space = NULL;
    uint64_t period_ns = 0;
    if (jm_card_driver_path(card, "verdict", path, sizeof path) && jm_read_line(path, line, sizeof line)) {
        space = strchr(line, ' ');
    }
    if (space != NULL && jm_parse_unsigned(space + 1, &period_ns) && period_ns < (uint64_t)JM_S) {
        *space = '\0';
        const bool is_part_time = strcmp(line, "part-time") == 0;
        if (is_part_time || strcmp(line, "sturdy") == 0 || strcmp(line, "fragile") == 0) {
            return (struct jm_verdict){line[0] == 'f' ? JM_FRAGILE : JM_STURDY, (int64_t)period_ns,
                                       is_part_time};
        }
    }
    return (struct jm_verdict){.fragility = JM_FRAGILITY_UNKNOWN};
}

void jm_card_remember(const struct jm_meter_info *card, struct jm_verdict verdict) {
    char path[PATH_MAX];
    char line[64];
    const char *sturdy = verdict.is_part_time ? "part-time" : "sturdy";
    jm_format_text(line, sizeof line, "%s %" PRId64 "\n", verdict.fragility == JM_STURDY ? sturdy : "fragile",
                   verdict.period_ns);
    if (jm_card_driver_path(card, "verdict", path, sizeof path)) {
        jm_write_file_atomically(path, line, strlen(line));
    }
}

bool jm_card_try_lock(const struct jm_meter_info *card, struct jm_card_lock *lock) {
    char path[PATH_MAX];
    lock->descriptor =
        jm_card_path(card, "anchor", path, sizeof path) ? jm_open_aside(path, O_RDWR | O_CREAT, 0600) : -1;
    if (lock->descriptor < 0 || flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
        return true;
    }
    close(lock->descriptor);
    return false;
}

void jm_card_unlock(struct jm_card_lock *lock) {
    if (lock->descriptor >= 0) {
        /* Closing is not enough: a child forked meanwhile shares the lock. */
        flock(lock->descriptor, LOCK_UN);
        close(lock->descriptor);
    }
}

bool jm_card_load_anchor(const struct jm_card_lock *lock, struct jm_reading *anchor) {
    struct stored_anchor stored;
    const int64_t offset_ns = jm_unix_offset_ns();
    if (lock->descriptor < 0 ||
        pread(lock->descriptor, &stored, sizeof stored, 0) != (ssize_t)sizeof stored ||
        stored.unix_offset_ns < offset_ns - JM_S || stored.unix_offset_ns > offset_ns + JM_S ||
        stored.asked_ns <= 0 || stored.asked_ns > stored.answered_ns || stored.answered_ns > jm_now_ns()) {
        return false;
    }
    *anchor = (struct jm_reading){JM_READING_ANCHOR, stored.asked_ns, stored.answered_ns,
                                  .energy_uj = stored.energy_uj};
    return true;
}

void jm_card_store_anchor(const struct jm_card_lock *lock, const struct jm_reading *anchor) {
    const struct stored_anchor stored = {jm_unix_offset_ns(), anchor->asked_ns, anchor->answered_ns,
                                         anchor->energy_uj};
    if (lock->descriptor >= 0 && lseek(lock->descriptor, 0, SEEK_SET) == 0) {
        jm_write_all(lock->descriptor, &stored, sizeof stored);
    }
}
