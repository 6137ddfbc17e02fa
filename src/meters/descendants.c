#include "meters/descendants.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/files.h"
#include "platform/paths.h"

struct kin {
    pid_t pid, parent;
};
typedef JM_ARRAY(struct kin) kin_list;

/* 0 if text is no process number. */
static pid_t parse_pid(const char *text) {
    uint64_t pid = 0;
    return jm_parse_unsigned(text, &pid) && pid <= INT_MAX ? (pid_t)pid : 0;
}

void jm_descendants_open(struct jm_descendants *tree) {
    *tree = (struct jm_descendants){.tick_ns = JM_S / sysconf(_SC_CLK_TCK)};
    char path[PATH_MAX], self[32] = "";
    if (!jm_copy_text(tree->root, sizeof tree->root, jm_procfs_root()) ||
        !jm_procfs_path("self", path, sizeof path) || readlink(path, self, sizeof self - 1) < 0) {
        return;
    }
    tree->self = parse_pid(self);
    tree->same_pids = tree->self == getpid();
    tree->has_lists = jm_format_text(path, sizeof path, "%s/%s/task/%s/children", tree->root, self, self) &&
                      access(path, R_OK) == 0;
}

void jm_descendants_close(struct jm_descendants *tree) {
    jm_array_free(&tree->list);
}

/* Processes end, or hide, all the time. Anything else, such as having no descriptor left, spoils a walk. */
static bool is_merely_gone(int error) {
    return error == ENOENT || error == ESRCH || error == EACCES || error == EPERM;
}

static bool read_stat(const struct jm_descendants *tree, struct jm_descendant *process, pid_t *parent) {
    enum { PARENT = 4, USER = 14, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM };
    char path[PATH_MAX], text[2048];
    jm_format_text(path, sizeof path, "%s/%d/stat", tree->root, process->pid);
    if (!jm_read_file(path, text, sizeof text, NULL)) {
        return false;
    }
    /* The second field is the name, in brackets, and may hold spaces and brackets itself. */
    const char *at = strrchr(text, ')');
    int64_t fields[CHILDREN_SYSTEM + 1] = {0};
    for (int field = 3; at != NULL && field <= CHILDREN_SYSTEM; field++) {
        at = strchr(at + 1, ' ');
        const long long value = at != NULL ? strtoll(at, NULL, 10) : 0;
        fields[field] = value > 0 && value < JM_NEVER / tree->tick_ns / 1024 ? value : 0;
    }
    *parent = (pid_t)fields[PARENT];
    process->own_ns = (fields[USER] + fields[SYSTEM]) * tree->tick_ns;
    process->reaped_ns = (fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM]) * tree->tick_ns;
    errno = ESRCH;
    return at != NULL;
}

/* A process's clock counts nanoseconds, where /proc counts hundredths of a second. */
static void read_own_clock(struct jm_descendant *process) {
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) == 0 && clock_gettime(clock, &used) == 0) {
        process->own_ns = used.tv_sec * JM_S + used.tv_nsec;
    }
}

static bool add_process(struct jm_descendants *tree, pid_t pid) {
    for (size_t i = 0; i < tree->list.count; i++) {
        if (tree->list.at[i].pid == pid) {
            return true;
        }
    }
    struct jm_descendant process = {.pid = pid};
    pid_t parent = 0;
    if (!read_stat(tree, &process, &parent)) {
        return is_merely_gone(errno);
    }
    if (tree->same_pids) {
        read_own_clock(&process);
    }
    errno = ENOMEM;
    return jm_array_push(&tree->list, process);
}

static bool add_listed(struct jm_descendants *tree, const char *list_path) {
    FILE *list = fopen(list_path, "re");
    if (list == NULL) {
        return is_merely_gone(errno);
    }
    bool added = true;
    for (char word[16]; added && fscanf(list, "%15s", word) == 1;) {
        added = add_process(tree, parse_pid(word));
    }
    fclose(list);
    return added;
}

static bool add_children_by_list(struct jm_descendants *tree, pid_t parent) {
    char path[PATH_MAX];
    jm_format_text(path, sizeof path, "%s/%d/task", tree->root, parent);
    DIR *threads = opendir(path);
    if (threads == NULL) {
        return is_merely_gone(errno);
    }
    bool added = true;
    for (const struct dirent *thread = NULL; added && (thread = readdir(threads)) != NULL;) {
        if (parse_pid(thread->d_name) > 0) {
            jm_format_text(path, sizeof path, "%s/%d/task/%s/children", tree->root, parent, thread->d_name);
            added = add_listed(tree, path);
        }
    }
    closedir(threads);
    return added;
}

static bool list_everyone(const struct jm_descendants *tree, kin_list *everyone) {
    DIR *processes = opendir(tree->root);
    if (processes == NULL) {
        return false;
    }
    bool listed = true;
    for (const struct dirent *entry = NULL; listed && (entry = readdir(processes)) != NULL;) {
        struct jm_descendant process = {.pid = parse_pid(entry->d_name)};
        pid_t parent = 0;
        if (process.pid > 0) {
            listed = read_stat(tree, &process, &parent)
                         ? jm_array_push(everyone, (struct kin){process.pid, parent})
                         : is_merely_gone(errno);
        }
    }
    closedir(processes);
    return listed;
}

static bool add_children(struct jm_descendants *tree, const kin_list *everyone, pid_t parent) {
    if (tree->has_lists) {
        return add_children_by_list(tree, parent);
    }
    bool added = true;
    for (size_t i = 0; added && i < everyone->count; i++) {
        added = everyone->at[i].parent != parent || add_process(tree, everyone->at[i].pid);
    }
    return added;
}

/* A parent is read before its children. The other way round, a child that is reaped in between would count
 * once as itself and once in its parent. */
bool jm_descendants_walk(struct jm_descendants *tree) {
    tree->list.count = 0;
    if (tree->self == 0) {
        return true;
    }
    kin_list everyone = {0};
    bool walked =
        (tree->has_lists || list_everyone(tree, &everyone)) && add_children(tree, &everyone, tree->self);
    for (size_t i = 0; walked && i < tree->list.count; i++) {
        walked = add_children(tree, &everyone, tree->list.at[i].pid);
    }
    jm_array_free(&everyone);
    return walked;
}

void jm_descendants_refresh(struct jm_descendants *tree) {
    for (size_t i = 0; tree->same_pids && i < tree->list.count; i++) {
        read_own_clock(&tree->list.at[i]);
    }
}
