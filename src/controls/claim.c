#include "controls/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "platform/clock.h"
#include "platform/descriptor.h"
#include "platform/files.h"
#include "platform/paths.h"

/* Time for the guardian of a comparison that has just been killed. */
#define PATIENCE_NS (2 * JM_S)
#define PAUSE_NS (20 * JM_MS)

static int open_claim(const char *path) {
    const int descriptor = jm_make_parent_folders(path)
                               ? jm_open_aside(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600)
                               : -1;
    struct stat file;
    /* The folder may be another user's, and root writes to no file that was put there for it. */
    if (descriptor >= 0 && (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink > 1)) {
        close(descriptor);
        errno = EEXIST;
        return -1;
    }
    return descriptor;
}

/* Root's home differs with sudo's flags, so root's claims meet in /run. */
static int open_in_first_place(const char *uuid, char path[PATH_MAX]) {
    char name[128];
    jm_format_text(name, sizeof name, "%s.claim", uuid);
    for (char *slash = NULL; (slash = strchr(name, '/')) != NULL;) {
        *slash = '_';
    }
    const char *home = getenv("JOULEMARK_HOME");
    int descriptor = -1;
    if ((home == NULL || *home == '\0') && geteuid() == 0) {
        jm_format_text(path, PATH_MAX, "/run/joulemark/%s", name);
        descriptor = open_claim(path);
    }
    errno = ENOENT;
    return descriptor < 0 && jm_home_path(JM_HOME_CACHE, name, path, PATH_MAX) ? open_claim(path)
                                                                               : descriptor;
}

/* Its last holder may have removed the file after we opened it. */
static bool is_at_its_path(const struct claim *claim) {
    struct stat opened, named;
    return fstat(claim->descriptor, &opened) == 0 && lstat(claim->path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* Returns 0, EWOULDBLOCK if another process has it, or another errno. */
static int try_to_take(struct claim *claim, const char *uuid) {
    claim->descriptor = open_in_first_place(uuid, claim->path);
    int error = claim->descriptor < 0 || flock(claim->descriptor, LOCK_EX | LOCK_NB) != 0 ? errno : 0;
    error = error == 0 && !is_at_its_path(claim) ? EWOULDBLOCK : error;
    if (error != 0) {
        if (claim->descriptor >= 0) {
            close(claim->descriptor);
        }
        *claim = (struct claim){.descriptor = -1};
    }
    return error;
}

static void warn_of_leftovers(const struct claim *claim, const char *title) {
    char commands[512] = "";
    if (pread(claim->descriptor, commands, sizeof commands - 1, 0) > 0) {
        cli_say("warning: an earlier comparison did not restore %s; unless it has been mended or the machine "
                "has restarted since, run this afterwards: %s",
                title, jm_trim(commands));
    }
}

bool claim_take(struct claim *claim, const char *uuid, const char *title) {
    const int64_t deadline_ns = jm_now_ns() + PATIENCE_NS;
    int error = 0;
    while ((error = try_to_take(claim, uuid)) == EWOULDBLOCK && jm_now_ns() < deadline_ns) {
        jm_sleep_until(jm_now_ns() + PAUSE_NS);
    }
    if (error == EWOULDBLOCK) {
        return cli_refuse(
            "another comparison controls %s; wait for it to end, or pick another card with --gpus", title);
    }
    if (error != 0) {
        cli_say("warning: cannot keep other comparisons off %s (%s); set JOULEMARK_HOME to a folder that can "
                "be written",
                title, strerror(error));
    } else {
        warn_of_leftovers(claim, title);
    }
    return true;
}

void claim_note(const struct claim *claim, const char *commands) {
    if (claim->descriptor >= 0 && ftruncate(claim->descriptor, 0) == 0) {
        (void)!pwrite(claim->descriptor, commands, strlen(commands), 0);
    }
}

void claim_remove(struct claim *claim) {
    /* Forgotten first: the guardian must never remove the file of the next comparison. */
    char path[PATH_MAX];
    jm_copy_text(path, sizeof path, claim->path);
    claim->path[0] = '\0';
    if (path[0] != '\0') {
        unlink(path);
    }
}
