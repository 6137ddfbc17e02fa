/* RAPL through perf events, which an administrator may permit while energy_uj stays closed. */
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "meters/cpuinfo.h"
#include "meters/found.h"
#include "meters/rapl.h"
#include "platform/files.h"
#include "platform/paths.h"

static const char BACKEND[] = "perf";

enum { MOST_DIES = 256 };

/* One CPU of each package, or of each die, answers for it. */
struct pmu {
    uint32_t type;
    size_t count;
    struct {
        int cpu, package, die;
    } dies[MOST_DIES];
    bool dies_mirror;
};

struct event {
    enum jm_rapl_role role;
    uint64_t config;
    double uj_per_count;
};

struct event_meter {
    struct jm_meter meter;
    int descriptor;
    double uj_per_count;
};

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    const struct event_meter *event = (struct event_meter *)meter;
    uint64_t count = 0;
    const ssize_t length = read(event->descriptor, &count, sizeof count);
    if (length != sizeof count) {
        return jm_meter_failed(meter, length < 0 ? strerror(errno) : "the perf event has stopped");
    }
    const double microjoules = (double)count * event->uj_per_count;
    if (microjoules >= 0x1p63) {
        return jm_meter_failed(meter, "the perf event gave an impossible energy");
    }
    *energy_uj = (uint64_t)microjoules;
    return JM_READ_OK;
}

static void close_event(struct jm_meter *meter) {
    close(((struct event_meter *)meter)->descriptor);
    free(meter);
}

static bool read_pmu_file(const char *name, const char *suffix, char *text, size_t size) {
    char path[PATH_MAX];
    return jm_format_text(path, sizeof path, "%s/bus/event_source/devices/power/%s%s", jm_sysfs_root(), name,
                          suffix) &&
           jm_read_line(path, text, size);
}

static int package_of(int cpu, int otherwise) {
    char path[PATH_MAX];
    uint64_t package = 0;
    const bool known =
        jm_format_text(path, sizeof path, "%s/devices/system/cpu/cpu%d/topology/physical_package_id",
                       jm_sysfs_root(), cpu) &&
        jm_read_unsigned(path, &package) && package <= INT_MAX;
    return known ? (int)package : otherwise;
}

static void add_die(struct pmu *pmu, int cpu) {
    const int package = package_of(cpu, (int)pmu->count);
    int die = 0;
    for (size_t i = 0; i < pmu->count; i++) {
        if (pmu->dies[i].package == package) {
            pmu->dies[i].die = die++;
        }
    }
    pmu->dies[pmu->count].cpu = cpu;
    pmu->dies[pmu->count].package = package;
    pmu->dies[pmu->count++].die = die > 0 ? die : JM_RAPL_NO_DIE;
}

/* A list such as "0,28" or "0-3". */
static bool parse_cpus(const char *list, struct pmu *pmu) {
    while (*list >= '0' && *list <= '9') {
        char *end = NULL;
        const long first = strtol(list, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (last < first || last >= INT_MAX || last - first >= (long)(MOST_DIES - pmu->count)) {
            return false;
        }
        for (long cpu = first; cpu <= last; cpu++) {
            add_die(pmu, (int)cpu);
        }
        list = end + (*end == ',');
    }
    return *list == '\0' && pmu->count > 0;
}

static bool read_pmu(struct pmu *pmu) {
    char text[1024];
    uint64_t type = 0;
    if (!read_pmu_file("type", "", text, sizeof text) || !jm_parse_unsigned(text, &type) ||
        type > UINT32_MAX || !read_pmu_file("cpumask", "", text, sizeof text) || !parse_cpus(text, pmu)) {
        return false;
    }
    pmu->type = (uint32_t)type;
    /* Events count from when they are opened, so values cannot show a mirror. AMD's register is known to be
     * one for the package, though older kernels list it for each die. */
    const enum jm_cpu_vendor vendor = jm_cpu_identify().vendor;
    pmu->dies_mirror = vendor == JM_CPU_AMD || vendor == JM_CPU_HYGON;
    return true;
}

static bool read_event(const char *name, struct event *event) {
    static const char prefix[] = "event=";
    char text[128], *end = NULL;
    double joules_per_count = 0;
    if (!read_pmu_file(name, ".scale", text, sizeof text) || !jm_parse_number(text, &joules_per_count) ||
        joules_per_count <= 0 || !read_pmu_file(name, "", text, sizeof text) ||
        !jm_starts_with(text, prefix)) {
        return false;
    }
    event->uj_per_count = joules_per_count * 1e6;
    event->config = strtoull(text + strlen(prefix), &end, 0);
    return end != text + strlen(prefix) && *end == '\0';
}

static int open_event(const struct pmu *pmu, const struct event *event, int cpu) {
    struct perf_event_attr attributes = {
        .type = pmu->type, .size = sizeof attributes, .config = event->config};
    return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct jm_meter_info describe(const struct pmu *pmu, const struct event *event, size_t die) {
    const struct jm_rapl_domain domain = {event->role, pmu->dies[die].package, pmu->dies[die].die};
    const bool mirrors = pmu->dies_mirror && domain.die != JM_RAPL_NO_DIE && jm_rapl_is_counted(domain.role);
    struct jm_meter_info info = mirrors ? jm_rapl_describe_mirror(domain, domain.die == 0, BACKEND)
                                        : jm_rapl_describe(domain, BACKEND);
    /* The kernel widens the register to 64 bits, which last four months at 400 W. */
    const double range_uj = 0x1p64 * event->uj_per_count;
    info.facts.wrap_uj = range_uj < 0x1p63 ? (uint64_t)range_uj : 0;
    return info;
}

/* *error gets the errno where a counted domain does not open. */
static jm_status add_event(const struct pmu *pmu, const struct event *event, struct jm_found *found,
                           int *error) {
    static const struct jm_meter_ops ops = {.read_counter = read_counter, .close = close_event};
    const size_t count = event->role == JM_RAPL_PSYS ? 1 : pmu->count;
    jm_status status = JM_OK;
    for (size_t die = 0; status == JM_OK && die < count; die++) {
        const int descriptor = open_event(pmu, event, pmu->dies[die].cpu);
        if (descriptor < 0) {
            *error = jm_rapl_is_counted(event->role) ? errno : 0;
            break;
        }
        struct event_meter *made = malloc(sizeof *made);
        if (made == NULL) {
            close(descriptor);
            return jm_fail_memory();
        }
        *made = (struct event_meter){{.ops = &ops, .info = describe(pmu, event, die), .fragility = JM_STURDY},
                                     descriptor,
                                     event->uj_per_count};
        status = jm_found_add(found, &made->meter);
    }
    return status;
}

jm_status jm_find_perf_rapl(struct jm_found *found, bool *refused) {
    static const char *const names[] = {[JM_RAPL_PACKAGE] = "events/energy-pkg",
                                        [JM_RAPL_DRAM] = "events/energy-ram",
                                        [JM_RAPL_CORE] = "events/energy-cores",
                                        [JM_RAPL_UNCORE] = "events/energy-gpu",
                                        [JM_RAPL_PSYS] = "events/energy-psys"};
    *refused = false;
    struct pmu pmu = {0};
    struct event event = {0};
    if (!read_event(names[JM_RAPL_PACKAGE], &event) || !read_pmu(&pmu)) {
        return JM_OK;
    }
    jm_status status = JM_OK;
    int error = 0;
    for (size_t role = 0; status == JM_OK && error == 0 && role < JM_COUNT_OF(names); role++) {
        event.role = (enum jm_rapl_role)role;
        if (read_event(names[role], &event)) {
            status = add_event(&pmu, &event, found, &error);
        }
    }
    if (error != 0) {
        *refused = error == EACCES || error == EPERM;
        jm_found_free(found);
    }
    return status;
}
