/* A laptop's batteries, which meter the whole machine while nothing else feeds it. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/backends.h"
#include "meters/linux/sysfs.h"

static const int64_t DELAY_NS = 5 * JM_S;
static const double LEAST_CEILING_W = 65;

/* One meter for all: a laptop with two batteries drains first one and then the other. */
struct batteries {
    struct jm_meter meter;
    jm_folders cells, chargers;
};

/* Drivers differ in the sign that they give a discharge. */
static double drain_w(const struct jm_folder *cell) {
    const double watts = fabs(jm_attribute_number(cell, "power_now")) / 1e6;
    return watts > 0
               ? watts
               : fabs(jm_attribute_number(cell, "current_now") * jm_attribute_number(cell, "voltage_now")) /
                     1e12;
}

/* Returns why there is no figure, or NULL. */
static const char *total_drain(const struct batteries *batteries, double *watts) {
    /* Under a weak charger a battery discharges too, but gives only part of the power. */
    for (size_t i = 0; i < batteries->chargers.count; i++) {
        if (jm_attribute_number(&batteries->chargers.at[i], "online") > 0) {
            return "the machine is plugged in";
        }
    }
    double sum_w = 0;
    bool is_discharging = false;
    for (size_t i = 0; i < batteries->cells.count; i++) {
        if (jm_attribute_is(&batteries->cells.at[i], "status", "Discharging")) {
            is_discharging = true;
            sum_w += fmax(drain_w(&batteries->cells.at[i]), 0);
        }
    }
    if (!(sum_w > 0)) {
        return is_discharging ? "the battery reports neither its power nor its current"
                              : "the battery is not discharging, as when the machine is plugged in";
    }
    *watts = sum_w;
    return NULL;
}

static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    const char *failure = total_drain((const struct batteries *)meter, watts);
    return failure == NULL ? JM_READ_OK : jm_meter_failed(meter, failure);
}

static void close_batteries(struct jm_meter *meter) {
    struct batteries *batteries = (struct batteries *)meter;
    jm_array_free(&batteries->cells);
    jm_array_free(&batteries->chargers);
    free(batteries);
}

static bool list_supplies(struct batteries *batteries) {
    const struct jm_folder class = jm_sysfs_folder("class/power_supply");
    jm_folders supplies = {0};
    bool stored = jm_list_folder(&class, "", &supplies);
    for (size_t i = 0; stored && i < supplies.count; i++) {
        const struct jm_folder *supply = &supplies.at[i];
        /* A mouse has a battery too. */
        if (jm_attribute_is(supply, "scope", "Device")) {
            continue;
        }
        if (jm_attribute_is(supply, "type", "Mains")) {
            stored = jm_array_push(&batteries->chargers, *supply);
        } else if (jm_attribute_is(supply, "type", "Battery") && !jm_attribute_is(supply, "present", "0")) {
            stored = jm_array_push(&batteries->cells, *supply);
        }
    }
    jm_array_free(&supplies);
    return stored;
}

jm_status jm_find_battery(struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_power = read_power, .close = close_batteries};
    struct batteries *batteries = calloc(1, sizeof *batteries);
    if (batteries == NULL) {
        return jm_fail_memory();
    }
    jm_status status = list_supplies(batteries) ? JM_OK : jm_fail_memory();
    if (status == JM_OK && batteries->cells.count > 0) {
        double watts = 0;
        const char *failure = total_drain(batteries, &watts);
        if (failure == NULL) {
            batteries->meter = (struct jm_meter){
                .ops = &ops,
                .info = {.id = "battery",
                         .name = "Whole machine (battery)",
                         .backend = "battery",
                         .kind = JM_METER_OTHER,
                         .covers = JM_COVERS_MACHINE,
                         .is_spare = true,
                         .facts = jm_delayed_power(DELAY_NS, fmax(LEAST_CEILING_W, 2 * watts))}};
            return jm_found_add(found, &batteries->meter);
        }
        status = jm_found_notice(found, JM_NOTICE_ABSENT, "battery_unusable", "Battery",
                                 "it meters the whole machine only while unplugged", "%s", failure);
    }
    close_batteries(&batteries->meter);
    return status;
}
