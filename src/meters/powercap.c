/* RAPL through the files of the powercap framework: which zones count, and why some cannot be read. */
#include <errno.h>

#include "base/text.h"
#include "meters/found.h"
#include "meters/powercap_dies.h"
#include "platform/paths.h"

static const char BACKEND[] = "powercap";

struct zone_meter {
    struct jm_meter meter;
    struct jm_mirrors zones; /* its own, and the dies that it stands for */
};

/* The file is opened each time: a reloaded driver makes a new one. */
static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    if (jm_mirrors_read(&((struct zone_meter *)meter)->zones, energy_uj)) {
        return JM_READ_OK;
    }
    return jm_meter_failed(meter, errno == EINVAL ? "energy_uj held no number" : strerror(errno));
}

static void close_zone(struct jm_meter *meter) {
    jm_array_free(&((struct zone_meter *)meter)->zones.dies);
    free(meter);
}

static bool can_open(const struct jm_zone *zone) {
    return zone->access <= JM_ZONE_FAILING;
}

static bool is_same_part(const struct jm_zone *a, const struct jm_zone *b) {
    return a->domain.role == b->domain.role && a->domain.role != JM_RAPL_UNKNOWN &&
           a->domain.package == b->domain.package;
}

/* A zone for a whole package overlaps each of its dies. */
static bool overlap(const struct jm_zone *a, const struct jm_zone *b) {
    return is_same_part(a, b) && (a->domain.die == b->domain.die || a->domain.die == JM_RAPL_NO_DIE ||
                                  b->domain.die == JM_RAPL_NO_DIE);
}

/* The zone that stands in for this one, or NULL: the more readable one, else the earlier. */
static const struct jm_zone *better_twin(const struct jm_zones *zones, const struct jm_zone *zone) {
    for (size_t i = 0; i < zones->list.count; i++) {
        const struct jm_zone *twin = &zones->list.at[i];
        if (overlap(zone, twin) &&
            (twin->access < zone->access || (twin->access == zone->access && twin < zone))) {
            return twin;
        }
    }
    return NULL;
}

static bool is_counted_die(const struct jm_zones *zones, const struct jm_zone *zone) {
    return zone->domain.die != JM_RAPL_NO_DIE && jm_rapl_is_counted(zone->domain.role) && can_open(zone) &&
           better_twin(zones, zone) == NULL;
}

enum die_kind { OWN_COUNTER, FIRST_MIRROR, LATER_MIRROR };

struct die_place {
    enum die_kind kind;
    size_t first; /* the zone that a later mirror repeats */
};

static void find_mirrors(const struct jm_zones *zones, struct die_place *places) {
    for (size_t later = 0; later < zones->list.count; later++) {
        const struct jm_zone *zone = &zones->list.at[later];
        for (size_t first = 0; first < later && places[later].kind == OWN_COUNTER; first++) {
            const struct jm_zone *other = &zones->list.at[first];
            if (places[first].kind != LATER_MIRROR && is_same_part(zone, other) &&
                is_counted_die(zones, zone) && is_counted_die(zones, other) && jm_zones_mirror(other, zone)) {
                places[first].kind = FIRST_MIRROR;
                places[later] = (struct die_place){LATER_MIRROR, first};
            }
        }
    }
}

static bool is_id_taken(const struct jm_found *found, const char *id) {
    for (size_t i = 0; i < found->meters.count; i++) {
        if (strcmp(found->meters.at[i]->info.id, id) == 0) {
            return true;
        }
    }
    return false;
}

static struct jm_meter_info describe(const struct jm_zones *zones, const struct jm_zone *zone,
                                     enum die_kind kind) {
    struct jm_meter_info info = kind == OWN_COUNTER
                                    ? jm_rapl_describe(zone->domain, BACKEND)
                                    : jm_rapl_describe_mirror(zone->domain, kind == FIRST_MIRROR, BACKEND);
    const struct jm_zone *twin = better_twin(zones, zone);
    if (twin != NULL || zone->domain.role == JM_RAPL_UNKNOWN) {
        jm_format_text(info.id, sizeof info.id, "powercap:%s", zone->folder);
        jm_format_text(info.name, sizeof info.name, "Zone %s (%s)", zone->name, zone->folder);
        info.kind = JM_METER_OTHER;
        info.counted = false;
    }
    if (twin != NULL) {
        jm_format_text(info.note, sizeof info.note, "not counted: it is a duplicate of %s", twin->folder);
    }
    return info;
}

static jm_status add_zone(const struct jm_zones *zones, const struct die_place *places, size_t number,
                          struct jm_found *found) {
    const struct jm_zone *zone = &zones->list.at[number];
    static const struct jm_meter_ops ops = {.read_counter = read_counter, .close = close_zone};
    struct zone_meter *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return jm_fail_memory();
    }
    made->meter.ops = &ops;
    made->meter.fragility = JM_STURDY;
    made->meter.info = describe(zones, zone, places[number].kind);
    /* A second group of mirrors in one package goes by its first die. */
    if (is_id_taken(found, made->meter.info.id)) {
        made->meter.info = describe(zones, zone, OWN_COUNTER);
    }
    made->meter.info.facts.wrap_uj = zone->range_uj;
    made->zones.range_uj = zone->range_uj;
    for (size_t i = number; i < zones->list.count; i++) {
        const bool belongs = i == number || (places[i].kind == LATER_MIRROR && places[i].first == number);
        if (belongs && !jm_mirrors_add(&made->zones, &zones->list.at[i])) {
            close_zone(&made->meter);
            return jm_fail_memory();
        }
    }
    return jm_found_add(found, &made->meter);
}

static jm_status explain_forbidden(const char *subject, struct jm_found *found) {
    return jm_found_notice(
        found, JM_NOTICE_UNMEASURED, "rapl_forbidden", subject,
        "start `joulemark agent` as root, or run `sudo chmod a+r /sys/class/powercap/*/energy_uj` (it lasts "
        "until reboot), or "
        "`sudo sysctl kernel.perf_event_paranoid=0`, or run as root",
        "permission to read RAPL's energy_uj is denied; Linux keeps it for root since 5.10");
}

static jm_status explain_masked(const char *subject, struct jm_found *found) {
    return jm_found_notice(
        found, JM_NOTICE_UNMEASURED, "rapl_masked", subject,
        "mount the host's /sys, which has /sys/devices/virtual/powercap: start the container "
        "with `-v /sys:/host/sys:ro -e JOULEMARK_SYSFS=/host/sys`",
        "RAPL is masked: its zones are listed, but /sys/devices/virtual/powercap is hidden, "
        "as in a container");
}

static jm_status explain_unnamed(const char *subject, struct jm_found *found) {
    return jm_found_notice(found, JM_NOTICE_UNMEASURED, "rapl_unnamed", subject,
                           "make the name files under /sys/class/powercap readable",
                           "a RAPL zone has no readable name, so it is not known whether to count it");
}

static jm_status explain_missed(const struct jm_zone *zone, const char *subject, struct jm_found *found) {
    if (can_open(zone)) {
        return explain_unnamed(subject, found);
    }
    return zone->access == JM_ZONE_FORBIDDEN ? explain_forbidden(subject, found)
                                             : explain_masked(subject, found);
}

static jm_status explain_absent(bool has_other_zones, struct jm_found *found) {
    return jm_found_notice(found, JM_NOTICE_ABSENT, "no_rapl", "CPU",
                           "on a physical Intel or AMD machine, run `sudo modprobe intel_rapl_msr`; virtual "
                           "machines and WSL have no RAPL",
                           "there is no RAPL %s in %.128s/class/powercap",
                           has_other_zones ? "zone for a package" : "zone", jm_sysfs_root());
}

static bool has_package(const struct jm_zones *zones) {
    for (size_t i = 0; i < zones->list.count; i++) {
        if (zones->list.at[i].domain.role == JM_RAPL_PACKAGE && can_open(&zones->list.at[i])) {
            return true;
        }
    }
    return false;
}

/* A RAPL zone with no name may be a package, unless it is the mmio twin of one that is read. */
static bool is_missed(const struct jm_zones *zones, const struct jm_zone *zone) {
    if (*zone->name == '\0') {
        return strstr(zone->folder, "rapl") != NULL && !(zone->is_mmio && has_package(zones));
    }
    return !can_open(zone) && jm_rapl_is_counted(zone->domain.role) && better_twin(zones, zone) == NULL;
}

/* With no package at all, one notice speaks for the whole CPU. */
static jm_status explain_gaps(const struct jm_zones *zones, struct jm_found *found) {
    const bool some_measured = has_package(zones);
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < zones->list.count; i++) {
        const struct jm_zone *zone = &zones->list.at[i];
        if (is_missed(zones, zone)) {
            const struct jm_meter_info info = jm_rapl_describe(zone->domain, BACKEND);
            const char *subject = !some_measured ? "CPU" : *zone->name != '\0' ? info.name : zone->folder;
            status = explain_missed(zone, subject, found);
            if (!some_measured) {
                return status;
            }
        }
    }
    if (some_measured) {
        return status;
    }
    return zones->forbidden ? explain_forbidden("CPU", found) : explain_absent(zones->list.count > 0, found);
}

static jm_status add_zones(const struct jm_zones *zones, struct jm_found *found) {
    struct die_place *places = calloc(zones->list.count + 1, sizeof *places);
    if (places == NULL) {
        return jm_fail_memory();
    }
    find_mirrors(zones, places);
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < zones->list.count; i++) {
        if (can_open(&zones->list.at[i])) {
            status = add_zone(zones, places, i, found);
        }
    }
    free(places);
    return status;
}

jm_status jm_find_powercap(struct jm_found *found) {
    struct jm_zones zones = {0};
    jm_status status = jm_zones_scan(&zones) ? add_zones(&zones, found) : jm_fail_memory();
    if (status == JM_OK) {
        status = explain_gaps(&zones, found);
    }
    jm_array_free(&zones.list);
    return status;
}
