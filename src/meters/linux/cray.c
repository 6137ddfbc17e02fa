/* The counters of HPE Cray nodes: whole joules and whole watts, ten times a second. */
#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/backends.h"
#include "meters/linux/sysfs.h"

enum { MOST_ACCELERATORS = 16, MOST_ATTEMPTS = 3 };

/* A line is "212 W", perhaps with a time stamp after it. NAN if it has another unit. */
static double read_quantity(const struct jm_folder *folder, const char *name, char unit) {
    char line[96];
    double number = NAN;
    if (!jm_attribute_text(folder, name, line, sizeof line)) {
        return NAN;
    }
    const size_t length = strcspn(line, " \t");
    const char found_unit = line[length + strspn(line + length, " \t")];
    line[length] = '\0';
    errno = EINVAL;
    return found_unit == unit && jm_parse_number(line, &number) && number >= 0 && number < 1e13 ? number
                                                                                                : NAN;
}

static enum jm_read read_counter(struct jm_meter *meter, uint64_t *energy_uj) {
    const struct jm_sysfs_meter *cray = jm_sysfs_meter_of(meter);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const double freshness = jm_attribute_number(&cray->folder, "freshness");
        const double joules = read_quantity(&cray->folder, cray->energy, 'J');
        if (isnan(joules)) {
            return jm_attribute_failed(meter, cray->energy);
        }
        if (isnan(freshness) || jm_attribute_number(&cray->folder, "freshness") == freshness) {
            *energy_uj = (uint64_t)joules * 1000000;
            return JM_READ_OK;
        }
    }
    return jm_meter_failed(meter, "the counters changed during every read");
}

static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    const struct jm_sysfs_meter *cray = jm_sysfs_meter_of(meter);
    const double read_w = read_quantity(&cray->folder, cray->power, 'W');
    if (!(read_w > 0)) {
        return jm_attribute_failed(meter, cray->power);
    }
    *watts = read_w;
    return JM_READ_OK;
}

struct part {
    const char *prefix, *name;
    enum jm_meter_kind kind;
    int index;
};

static jm_status add_part(const struct jm_folder *folder, struct part part, struct jm_found *found) {
    static const struct jm_meter_ops with_counter = {
        .read_counter = read_counter, .read_power = read_power, .close = jm_close_sysfs_meter};
    static const struct jm_meter_ops without_counter = {.read_power = read_power,
                                                        .close = jm_close_sysfs_meter};
    struct jm_sysfs_meter cray = {.folder = *folder};
    jm_format_text(cray.energy, sizeof cray.energy, "%senergy", part.prefix);
    jm_format_text(cray.power, sizeof cray.power, "%spower", part.prefix);
    const double joules = read_quantity(folder, cray.energy, 'J'),
                 watts = read_quantity(folder, cray.power, 'W');
    const bool is_node = part.kind == JM_METER_OTHER;
    /* An empty slot has its files, with zeros in them. */
    if (!(joules > 0 || watts > 0 || (is_node && jm_has_attribute(folder, cray.energy)))) {
        return JM_OK;
    }
    const double scan_hz = jm_attribute_number(folder, "raw_scan_hz");
    const int64_t period_ns = jm_nanoseconds(scan_hz >= 0.1 && scan_hz <= 100 ? 1 / scan_hz : 0.1);
    struct jm_meter_info *info = &cray.meter.info;
    *info = (struct jm_meter_info){
        .backend = "cray",
        .kind = part.kind,
        .index = part.index,
        .covers = is_node ? JM_COVERS_MACHINE : JM_COVERS_DEVICE,
        .is_spare = true,
        .facts = jm_delayed_power(2 * period_ns, fmax(is_node ? 4000 : 1000, 2 * watts))};
    info->facts.coarse_uj = 1000000;
    jm_format_text(info->id, sizeof info->id, "cray:%s", cray.energy);
    jm_format_text(info->name, sizeof info->name, "%s (Cray)", part.name);
    cray.meter.ops = jm_has_attribute(folder, cray.energy) ? &with_counter : &without_counter;
    return jm_add_sysfs_meter(&cray, found);
}

jm_status jm_find_cray(struct jm_found *found) {
    static const struct part parts[] = {{"", "Whole node", JM_METER_OTHER, 0},
                                        {"cpu_", "CPUs", JM_METER_CPU, 0},
                                        {"memory_", "Memory", JM_METER_DRAM, 0}};
    const struct jm_folder folder = jm_sysfs_folder("cray/pm_counters");
    if (!jm_has_attribute(&folder, ".")) {
        return JM_OK;
    }
    if (jm_attribute_is_forbidden(&folder, "energy")) {
        return jm_found_notice(found, JM_NOTICE_ABSENT, "cray_forbidden", "Cray counters",
                               "ask the site to make /sys/cray/pm_counters readable",
                               "their files are for root only");
    }
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < JM_COUNT_OF(parts); i++) {
        status = add_part(&folder, parts[i], found);
    }
    for (int i = 0; status == JM_OK && i < MOST_ACCELERATORS; i++) {
        char prefix[16], name[32];
        jm_format_text(prefix, sizeof prefix, "accel%d_", i);
        jm_format_text(name, sizeof name, "Accelerator %d", i);
        status = add_part(&folder, (struct part){prefix, name, JM_METER_GPU, i}, found);
    }
    return status;
}
