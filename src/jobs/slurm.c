#include "jobs/slurm.h"

#include "base/text.h"
#include "meters/linux/environment.h"

static const char DIGITS[] = "0123456789";
enum { MOST_GENERATIONS = 32 };

/* "slurmstepd: [211.batch]", which anyone may read. */
static bool read_title(const struct jm_processes *processes, int32_t pid, char *number, size_t size) {
    static const char start[] = "slurmstepd: [";
    char title[64];
    if (jm_process_read(processes, pid, "cmdline", title, sizeof title) <= 0 ||
        !jm_starts_with(title, start)) {
        return false;
    }
    const char *digits = title + strlen(start);
    const int length = (int)strspn(digits, DIGITS);
    return length > 0 && strchr(".]", digits[length]) != NULL &&
           jm_format_text(number, size, "%.*s", length, digits);
}

bool jm_slurm_job_number(const struct jm_processes *processes, const struct jm_process *process, char *number,
                         size_t size) {
    const int32_t pid = process->pid;
    const struct jm_process *ancestor = process;
    for (int i = 0; i < MOST_GENERATIONS && ancestor != NULL; i++) {
        if (jm_starts_with(ancestor->name, "slurmstepd") &&
            read_title(processes, ancestor->pid, number, size)) {
            return true;
        }
        ancestor = jm_process_find(processes, ancestor->parent);
    }
    return jm_process_variable(pid, "SLURM_JOB_ID", number, size) && number[strspn(number, DIGITS)] == '\0';
}
