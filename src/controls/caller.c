#include "controls/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "platform/paths.h"
#include "platform/process.h"

enum { HOME, USER, LOGNAME, VARIABLE_COUNT };
static const char *const VARIABLE_NAMES[VARIABLE_COUNT] = {"HOME=", "USER=", "LOGNAME="};

static struct {
    bool found;
    uid_t uid;
    gid_t gid;
    JM_ARRAY(gid_t) groups;
    char variables[VARIABLE_COUNT][PATH_MAX + 16];
    char **environment;
    void (*next_step)(const struct cli_child_setup *setup);
    JM_ARRAY(char *) expected;
} caller;

static bool read_id(const char *variable, uint64_t *id) {
    const char *text = getenv(variable);
    /* The highest id means "no change" to the kernel. */
    return text == NULL || (jm_parse_unsigned(text, id) && *id < UINT32_MAX) ||
           cli_refuse("%s is '%s', which is no id; unset it, or start joulemark with sudo", variable, text);
}

static bool find_groups(const struct passwd *account) {
    int count = 32;
    do {
        if (!jm_array_reserve(&caller.groups, (size_t)count)) {
            return cli_refuse("out of memory");
        }
    } while (account != NULL && getgrouplist(account->pw_name, caller.gid, caller.groups.at, &count) < 0 &&
             (size_t)count > caller.groups.capacity);
    if (account == NULL) {
        caller.groups.at[0] = caller.gid;
        count = 1;
    }
    caller.groups.count = (size_t)count;
    return true;
}

static void set_variable(int which, const char *value) {
    jm_format_text(caller.variables[which], sizeof caller.variables[which], "%s%s", VARIABLE_NAMES[which],
                   value);
}

static const char *variable_or(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value != NULL ? value : otherwise;
}

/* With sudo -E or JOULEMARK_HOME, the session makes folders in the caller's home, which must not shut them
 * out. */
static void expect_cache(void) {
    char path[PATH_MAX], copy[PATH_MAX];
    struct stat folder = {0};
    if (!jm_home_path(JM_HOME_CACHE, "cards", path, sizeof path)) {
        return;
    }
    jm_copy_text(copy, sizeof copy, path);
    for (char *above = copy; stat(above, &folder) != 0 && errno == ENOENT;) {
        above = dirname(above);
    }
    if (folder.st_uid == caller.uid) {
        controls_caller_expect(path);
    }
}

bool controls_caller_find(void) {
    uint64_t uid = 0;
    if (geteuid() == 0 && !read_id("SUDO_UID", &uid)) {
        return false;
    }
    if (uid == 0) {
        return true;
    }
    const struct passwd *account = getpwuid((uid_t)uid);
    uint64_t gid = account != NULL ? account->pw_gid : uid;
    if (!read_id("SUDO_GID", &gid)) {
        return false;
    }
    caller.uid = (uid_t)uid;
    caller.gid = (gid_t)gid;
    const char *name = account != NULL ? account->pw_name : variable_or("SUDO_USER", getenv("SUDO_UID"));
    set_variable(HOME, account != NULL ? account->pw_dir : variable_or("SUDO_HOME", "/"));
    set_variable(USER, name);
    set_variable(LOGNAME, name);
    caller.found = find_groups(account);
    expect_cache();
    return caller.found;
}

/* This shares the command's memory. */
static void become_caller(const struct cli_child_setup *setup) {
    static const char complaint[] =
        "joulemark: cannot run the command as the user who called sudo; --as-root runs it as root\n";
    if (caller.next_step != NULL) {
        caller.next_step(setup);
    }
    if (!jm_become_user(caller.uid, caller.gid, caller.groups.at, caller.groups.count)) {
        (void)!write(STDERR_FILENO, complaint, sizeof complaint - 1);
        _exit(CLI_EXIT_OWN_FAILURE);
    }
}

static bool is_replaced(const char *variable) {
    for (int which = 0; which < VARIABLE_COUNT; which++) {
        if (jm_starts_with(variable, VARIABLE_NAMES[which])) {
            return true;
        }
    }
    return false;
}

bool controls_caller_adopt(struct cli_child_setup *setup) {
    if (!caller.found) {
        return true;
    }
    char **given = setup->environment != NULL ? setup->environment : environ;
    size_t count = 0, kept = 0;
    while (given[count] != NULL) {
        count++;
    }
    char **environment = calloc(count + VARIABLE_COUNT + 1, sizeof *environment);
    if (environment == NULL) {
        return cli_refuse("out of memory");
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_replaced(given[i])) {
            environment[kept++] = given[i];
        }
    }
    for (int which = 0; which < VARIABLE_COUNT; which++) {
        environment[kept++] = caller.variables[which];
    }
    free(caller.environment);
    setup->environment = caller.environment = environment;
    if (setup->last_step != become_caller) {
        caller.next_step = setup->last_step;
        setup->last_step = become_caller;
    }
    return true;
}

void controls_caller_expect(const char *path) {
    char place[PATH_MAX];
    struct stat file;
    if (!caller.found || path[0] == '\0' || strcmp(path, "-") == 0 ||
        !jm_copy_text(place, sizeof place, path)) {
        return;
    }
    /* "." and "/" exist, and end the climb. */
    for (char *missing = place; lstat(missing, &file) != 0 && errno == ENOENT; missing = dirname(missing)) {
        char *copy = strdup(missing);
        if (copy == NULL || !jm_array_push(&caller.expected, copy)) {
            free(copy);
            return;
        }
    }
}

/* The caller's commands have run since, so a link at the path is never followed. */
static void give(const char *path) {
    const int descriptor = jm_open_for_owner(path);
    struct stat file;
    if (descriptor < 0) {
        return;
    }
    if (fstat(descriptor, &file) == 0 && file.st_uid == 0 &&
        (S_ISDIR(file.st_mode) || (S_ISREG(file.st_mode) && file.st_nlink == 1)) &&
        !jm_change_owner(descriptor, caller.uid, caller.gid)) {
        cli_say("warning: '%s' stays root's: %s", path, strerror(errno));
    }
    close(descriptor);
}

void controls_caller_hand_over(void) {
    for (size_t i = 0; i < caller.expected.count; i++) {
        give(caller.expected.at[i]);
        free(caller.expected.at[i]);
    }
    jm_array_free(&caller.expected);
}
