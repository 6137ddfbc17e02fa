/* The ACPI power meter: a server's whole node, or the parts of an NVIDIA Grace socket. */
#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/backends.h"
#include "meters/linux/sysfs.h"

static const double LONGEST_WINDOW_MS = 3600e3;
static const int64_t UNSTATED_DELAY_NS = 5 * JM_S;

/* Each contains those after it, but for the last two, which lie side by side. */
enum grace_part { MODULE, GRACE, CORES, SYSIO, NOT_GRACE };

static const struct {
    const char *label, *id, *name;
    double ceiling_w;
} PARTS[] = {
    [MODULE] = {"Module Power Socket ", "module", "Grace module", 1200},
    [GRACE] = {"Grace Power Socket ", "socket", "CPU Grace", 400},
    [CORES] = {"CPU Power Socket ", "cpu", "CPU cores Grace", 300},
    [SYSIO] = {"SysIO Power Socket ", "sysio", "SysIO Grace", 100},
};

struct sensor {
    struct jm_folder folder;
    const char *attribute;
    enum grace_part part;
    int socket; /* or the number of a node meter */
};

typedef JM_ARRAY(struct sensor) sensor_list;

static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    const struct jm_sysfs_meter *acpi = jm_sysfs_meter_of(meter);
    errno = EINVAL;
    const double microwatts = jm_attribute_number(&acpi->folder, acpi->power);
    /* Firmware says "unknown" with 32 ones, in milliwatts. */
    if (!(microwatts > 0 && microwatts < 4e12)) {
        return jm_attribute_failed(meter, acpi->power);
    }
    *watts = microwatts / 1e6;
    return JM_READ_OK;
}

/* The driver keeps its files beside the hwmon folder's own, or under device/. */
static bool identify(const struct jm_folder *hwmon, struct sensor *sensor) {
    const struct jm_folder device = jm_folder_in(hwmon, "device");
    const bool is_named =
        jm_attribute_is(hwmon, "name", "power_meter") ||
        (!jm_has_attribute(hwmon, "name") && jm_attribute_is(&device, "name", "power_meter"));
    if (!is_named && jm_has_attribute(hwmon, "name")) {
        return false;
    }
    const bool is_inner =
        jm_has_attribute(&device, "power1_average") || jm_has_attribute(&device, "power1_input");
    *sensor = (struct sensor){.folder = is_inner ? device : *hwmon, .part = NOT_GRACE};
    sensor->attribute =
        jm_has_attribute(&sensor->folder, "power1_average") ? "power1_average" : "power1_input";
    char label[128];
    jm_attribute_text(&sensor->folder, "power1_oem_info", label, sizeof label);
    for (enum grace_part part = MODULE; part < NOT_GRACE; part++) {
        uint64_t socket = 0;
        if (jm_starts_with(label, PARTS[part].label) &&
            jm_parse_unsigned(label + strlen(PARTS[part].label), &socket) && socket < 1024) {
            sensor->part = part;
            sensor->socket = (int)socket;
        }
    }
    return (is_named || sensor->part != NOT_GRACE) && jm_has_attribute(&sensor->folder, sensor->attribute);
}

static bool has_part(const sensor_list *sensors, enum grace_part part, int socket) {
    for (size_t i = 0; i < sensors->count; i++) {
        if (sensors->at[i].part == part && sensors->at[i].socket == socket) {
            return true;
        }
    }
    return false;
}

static void describe_grace(const sensor_list *sensors, const struct sensor *sensor,
                           struct jm_meter_info *info) {
    const bool is_nested = sensor->part > GRACE && has_part(sensors, GRACE, sensor->socket);
    jm_copy_text(info->backend, sizeof info->backend, "grace");
    jm_format_text(info->id, sizeof info->id, "grace:%s-%d", PARTS[sensor->part].id, sensor->socket);
    jm_format_text(info->name, sizeof info->name, "%s %d", PARTS[sensor->part].name, sensor->socket);
    info->kind = sensor->part == MODULE || is_nested ? JM_METER_OTHER : JM_METER_CPU;
    info->covers = sensor->part == MODULE ? JM_COVERS_MACHINE : JM_COVERS_DEVICE;
    info->is_spare = !is_nested;
    if (is_nested) {
        jm_format_text(info->note, sizeof info->note, "not counted: it is part of CPU Grace %d",
                       sensor->socket);
    }
}

static void describe_node(const struct sensor *sensor, struct jm_meter_info *info) {
    jm_copy_text(info->backend, sizeof info->backend, "acpi");
    jm_format_text(info->id, sizeof info->id, "acpi:%d", sensor->socket);
    if (sensor->socket == 0) {
        jm_copy_text(info->name, sizeof info->name, "Whole node (ACPI)");
        info->covers = JM_COVERS_MACHINE;
        info->is_spare = true;
    } else {
        jm_format_text(info->name, sizeof info->name, "ACPI meter %d", sensor->socket);
        jm_copy_text(info->note, sizeof info->note, "not counted: it may repeat the first ACPI meter");
    }
}

static jm_status add_sensor(const sensor_list *sensors, const struct sensor *sensor, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_power = read_power, .close = jm_close_sysfs_meter};
    struct jm_sysfs_meter acpi = {
        .meter = {.ops = &ops, .info = {.kind = JM_METER_OTHER, .index = sensor->socket}},
        .folder = sensor->folder};
    struct jm_meter_info *info = &acpi.meter.info;
    jm_copy_text(acpi.power, sizeof acpi.power, sensor->attribute);
    /* Not from a first reading: that asks the board's controller, which may take long. */
    double ceiling_w = fmin(fmax(jm_attribute_number(&sensor->folder, "power1_cap_max") / 1e6, 4000), 50000);
    if (sensor->part == NOT_GRACE) {
        describe_node(sensor, info);
    } else {
        describe_grace(sensors, sensor, info);
        ceiling_w = PARTS[sensor->part].ceiling_w;
    }
    const double window_ms = jm_attribute_number(&sensor->folder, "power1_average_interval");
    info->facts =
        window_ms >= 1
            ? jm_averaged_power(jm_nanoseconds(fmin(fmax(window_ms, 50), LONGEST_WINDOW_MS) / 1e3), ceiling_w)
            : jm_delayed_power(sensor->part == NOT_GRACE ? UNSTATED_DELAY_NS : 3 * JM_S / 2, ceiling_w);
    return jm_add_sysfs_meter(&acpi, found);
}

static int by_place(const void *a, const void *b) {
    const struct sensor *first = a, *second = b;
    const int by_kind = (second->part == NOT_GRACE) - (first->part == NOT_GRACE);
    if (by_kind != 0) {
        return by_kind;
    }
    return first->socket != second->socket ? first->socket - second->socket
                                           : (int)first->part - (int)second->part;
}

jm_status jm_find_acpi(struct jm_found *found) {
    const struct jm_folder class = jm_sysfs_folder("class/hwmon");
    jm_folders hwmons = {0};
    sensor_list sensors = {0};
    bool stored = jm_list_folder(&class, "hwmon", &hwmons);
    int nodes = 0;
    for (size_t i = 0; stored && i < hwmons.count; i++) {
        struct sensor sensor;
        if (identify(&hwmons.at[i], &sensor)) {
            sensor.socket = sensor.part == NOT_GRACE ? nodes++ : sensor.socket;
            stored = has_part(&sensors, sensor.part, sensor.socket) || jm_array_push(&sensors, sensor);
        }
    }
    if (sensors.count > 0) {
        qsort(sensors.at, sensors.count, sizeof *sensors.at, by_place);
    }
    jm_status status = stored ? JM_OK : jm_fail_memory();
    for (size_t i = 0; status == JM_OK && i < sensors.count; i++) {
        status = add_sensor(&sensors, &sensors.at[i], found);
    }
    jm_array_free(&hwmons);
    jm_array_free(&sensors);
    return status;
}
