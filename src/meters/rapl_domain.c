/* Names for RAPL's domains, on any system. */
#include "base/text.h"
#include "base/units.h"
#include "meters/rapl.h"

static const struct {
    const char *id, *name, *why_not_counted;
    enum jm_meter_kind kind;
    double ceiling_w;
} ROLES[] = {
    [JM_RAPL_PACKAGE] = {"package", "CPU package", NULL, JM_METER_CPU, 1000},
    [JM_RAPL_DRAM] = {"dram", "DRAM", NULL, JM_METER_DRAM, 1000},
    [JM_RAPL_CORE] = {"core", "CPU core", "it is part of the package", JM_METER_OTHER, 1000},
    [JM_RAPL_UNCORE] = {"uncore", "CPU uncore", "it is part of the package", JM_METER_OTHER, 1000},
    [JM_RAPL_PSYS] = {"psys", "Platform psys", "it contains the packages", JM_METER_OTHER, 10000},
    [JM_RAPL_UNKNOWN] = {"zone", "Zone", "what it covers is unknown", JM_METER_OTHER, 10000},
};

bool jm_rapl_is_counted(enum jm_rapl_role role) {
    return ROLES[role].why_not_counted == NULL;
}

struct jm_meter_info jm_rapl_describe(struct jm_rapl_domain domain, const char *backend) {
    struct jm_meter_info info = {
        .kind = ROLES[domain.role].kind,
        .index = domain.package,
        .counted = jm_rapl_is_counted(domain.role),
        .facts = {.fast_period_ns = JM_MS, .ceiling_w = ROLES[domain.role].ceiling_w},
    };
    const char *id = ROLES[domain.role].id, *name = ROLES[domain.role].name;
    if (domain.die == JM_RAPL_NO_DIE) {
        jm_format_text(info.id, sizeof info.id, "rapl:%s-%d", id, domain.package);
        jm_format_text(info.name, sizeof info.name, "%s %d", name, domain.package);
    } else {
        jm_format_text(info.id, sizeof info.id, "rapl:%s-%d-die-%d", id, domain.package, domain.die);
        jm_format_text(info.name, sizeof info.name, "%s %d die %d", name, domain.package, domain.die);
        jm_copy_text(info.note, sizeof info.note,
                     "this die has an independent counter, so the dies are summed");
    }
    if (!info.counted) {
        jm_format_text(info.note, sizeof info.note, "not counted: %s", ROLES[domain.role].why_not_counted);
    }
    jm_copy_text(info.backend, sizeof info.backend, backend);
    return info;
}

struct jm_meter_info jm_rapl_describe_mirror(struct jm_rapl_domain domain, bool is_first,
                                             const char *backend) {
    if (is_first) {
        domain.die = JM_RAPL_NO_DIE;
    }
    struct jm_meter_info info = jm_rapl_describe(domain, backend);
    info.counted = is_first;
    jm_copy_text(info.note, sizeof info.note,
                 is_first ? "its dies mirror one counter, which is counted once"
                          : "not counted: it mirrors the counter of another die");
    return info;
}
