#include "jobs/procfs.h"

#include <limits.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include "base/text.h"
#include "platform/files.h"
#include "platform/paths.h"

/* Sums of such numbers do not overflow. */
static const int64_t LARGEST_FIELD = INT64_C(1) << 44;
enum { FLAG_EXITING = 0x4, FLAG_KERNEL_THREAD = 0x200000, KTHREADD = 2 };

int32_t jm_parse_pid(const char *text) {
    uint64_t pid = 0;
    return jm_parse_unsigned(text, &pid) && pid <= INT32_MAX ? (int32_t)pid : 0;
}

/* Moves past the next word. What is no sensible count gives 0. */
static bool next_field(const char **at, int64_t *value) {
    *at += strspn(*at, " ");
    const char *start = *at;
    *value = 0;
    for (; (unsigned char)**at > ' '; ++*at) {
        const bool counts = **at >= '0' && **at <= '9' && *value < LARGEST_FIELD;
        *value = counts ? *value * 10 + (**at - '0') : LARGEST_FIELD;
    }
    *value = *value < LARGEST_FIELD ? *value : 0;
    return *at > start;
}

bool jm_parse_process_stat(const char *text, struct jm_process *process) {
    enum {
        STATE = 3,
        PARENT,
        GROUP,
        SESSION,
        FLAGS = 9,
        USER = 14,
        SYSTEM,
        CHILD_USER,
        CHILD_SYSTEM,
        THREADS = 20,
        STARTED = 22
    };
    /* The name is in brackets, and may hold any byte. */
    const char *name = strchr(text, '(');
    const char *name_end = name != NULL ? strrchr(name, ')') : NULL;
    if (name_end == NULL) {
        return false;
    }
    int64_t fields[STARTED + 1];
    const char *at = name_end + 1;
    for (int field = STATE; field <= STARTED; field++) {
        if (!next_field(&at, &fields[field])) {
            return false;
        }
    }
    jm_format_text(process->name, sizeof process->name, "%.*s", (int)(name_end - name - 1), name + 1);
    process->parent = (int32_t)(fields[PARENT] & INT32_MAX);
    process->threads = (int32_t)(fields[THREADS] & INT32_MAX);
    process->own = fields[USER] + fields[SYSTEM];
    process->reaped = fields[CHILD_USER] + fields[CHILD_SYSTEM];
    process->started = fields[STARTED];
    process->is_kernels = (fields[FLAGS] & FLAG_KERNEL_THREAD) != 0 ||
                          (fields[SESSION] == 0 && (process->pid == KTHREADD || process->parent == KTHREADD));
    /* A session that began outside this PID namespace has no number in it. */
    const int64_t session = fields[SESSION] != 0 ? fields[SESSION] : fields[GROUP];
    process->session = session != 0 ? (int32_t)(session & INT32_MAX) : process->pid;
    process->is_exiting = (fields[FLAGS] & FLAG_EXITING) != 0;
    /* The first thread may end before the others. */
    process->is_zombie = (name_end[2] == 'Z' || name_end[2] == 'X') && process->threads <= 1;
    return true;
}

int64_t jm_machine_busy_ticks(void) {
    enum {
        IDLE = 3,
        WAITING,
        COUNTED = 7
    }; /* then stolen time, and guests', which user time holds already */
    char path[PATH_MAX], text[256] = "";
    if (jm_procfs_path("stat", path, sizeof path)) {
        (void)jm_read_file(path, text, sizeof text, NULL); /* the first line is enough */
    }
    int64_t busy = 0;
    int64_t ticks = 0;
    const char *at = jm_starts_with(text, "cpu ") ? text + 4 : "";
    for (int field = 0; field < COUNTED && next_field(&at, &ticks); field++) {
        busy += field == IDLE || field == WAITING ? 0 : ticks;
    }
    return busy;
}

struct jm_census jm_read_census(void) {
    char path[PATH_MAX], text[128];
    const char *slash = jm_procfs_path("loadavg", path, sizeof path) && jm_read_line(path, text, sizeof text)
                            ? strchr(text, '/')
                            : NULL;
    /* Some sandboxes give "0/0 0" for ever. */
    const char *at = slash != NULL ? slash + 1 : "";
    int64_t tasks = 0;
    int64_t last_pid = 0;
    const bool is_known = next_field(&at, &tasks) && next_field(&at, &last_pid) && tasks > 0 &&
                          tasks <= INT32_MAX && last_pid <= INT32_MAX;
    return is_known ? (struct jm_census){(int32_t)tasks, (int32_t)last_pid} : (struct jm_census){0};
}

int32_t jm_own_number(int procfs, bool *is_ours) {
    char link[32] = "";
    const int32_t self = readlinkat(procfs, "self", link, sizeof link - 1) > 0 ? jm_parse_pid(link) : 0;
    *is_ours = false;
#ifdef __linux__
    struct statfs system;
    *is_ours = self == getpid() && fstatfs(procfs, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
#endif
    return self;
}
