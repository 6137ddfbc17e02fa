/* This process joins a job of its own, in which Windows adds up the time of all that it starts from then on.
 */
#include "meters/cpu_time.h"

#include "base/units.h"
#include "platform/windows/win32.h"

struct jm_cpu_time {
    HANDLE job; /* NULL where it could not be joined */
    int64_t descendants_ns;
};

bool jm_job_cpu_ns(HANDLE job, int64_t *used_ns) {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account = {0};
    const bool is_read =
        QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &account, sizeof account, NULL);
    *used_ns = (account.TotalUserTime.QuadPart + account.TotalKernelTime.QuadPart) * 100;
    return is_read;
}

static int64_t own_ns(void) {
    FILETIME started, ended, kernel = {0}, user = {0};
    GetProcessTimes(GetCurrentProcess(), &started, &ended, &kernel, &user);
    return (jm_filetime_ticks(kernel) + jm_filetime_ticks(user)) * 100;
}

/* A process can never leave a job, so all sessions share one. */
static struct {
    INIT_ONCE once;
    HANDLE job;
    int64_t lead_ns; /* by how much our own time exceeded the job's, which need not hold what came before */
} shared = {.once = INIT_ONCE_STATIC_INIT};

static BOOL CALLBACK join_job(INIT_ONCE *once, void *parameter, void **context) {
    (void)once;
    (void)parameter;
    (void)context;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    const HANDLE job = CreateJobObjectW(NULL, NULL);
    int64_t job_ns = 0;
    if (job != NULL &&
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
        AssignProcessToJobObject(job, GetCurrentProcess()) && jm_job_cpu_ns(job, &job_ns)) {
        shared.job = job;
        shared.lead_ns = own_ns() - job_ns;
    }
    return TRUE;
}

struct jm_cpu_time *jm_cpu_time_open(void) {
    struct jm_cpu_time *account = calloc(1, sizeof *account);
    if (account != NULL) {
        InitOnceExecuteOnce(&shared.once, join_job, NULL, NULL);
        account->job = shared.job;
    }
    return account;
}

void jm_cpu_time_close(struct jm_cpu_time *account) {
    free(account);
}

bool jm_cpu_time_read(struct jm_cpu_time *account, bool with_self, int64_t *used_ns) {
    int64_t job_ns = 0;
    if (account->job == NULL || !jm_job_cpu_ns(account->job, &job_ns)) {
        errno = EACCES;
        return false;
    }
    const int64_t self_ns = own_ns();
    account->descendants_ns = jm_max_ns(account->descendants_ns, job_ns + shared.lead_ns - self_ns);
    *used_ns = account->descendants_ns + (with_self ? self_ns : 0);
    return true;
}

long jm_cpu_count(void) {
    const DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count > 0 ? (long)count : 1;
}
