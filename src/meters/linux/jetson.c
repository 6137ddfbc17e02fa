/* The power rails of NVIDIA Jetson modules, through either driver of their INA3221 monitors. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "meters/backends.h"
#include "meters/linux/sysfs.h"

static const double CEILING_W = 75;
static const int64_t UNSTATED_DELAY_NS = 500 * JM_MS;
static const double LEAST_WINDOW_MS = 50; /* polls come too far apart to follow a shorter one */
enum { CHANNELS = 3 };

static const char *const INPUTS[] = {"VDD_IN", "POM_5V_IN", "VIN"};

struct rail {
    struct jm_sysfs_meter sysfs;
    char label[48];
};

typedef JM_ARRAY(struct rail) rail_list;

/* A rail that is switched off reads 0, or by the monitor's offset a little less. */
static enum jm_read read_power(struct jm_meter *meter, double *watts) {
    const struct jm_sysfs_meter *rail = jm_sysfs_meter_of(meter);
    const double milli = jm_attribute_number(&rail->folder, rail->power);
    if (isnan(milli)) {
        return jm_attribute_failed(meter, rail->power);
    }
    const double volts =
        rail->voltage[0] != '\0' ? jm_attribute_number(&rail->folder, rail->voltage) / 1e3 : 1;
    if (isnan(volts)) {
        return jm_attribute_failed(meter, rail->voltage);
    }
    *watts = fmax(milli / 1e3 * volts, 0);
    return JM_READ_OK;
}

static bool list_channels(const struct jm_folder *monitor, bool is_old, rail_list *rails) {
    bool stored = true;
    for (int channel = !is_old; stored && channel < CHANNELS + !is_old; channel++) {
        struct rail rail = {.sysfs.folder = *monitor};
        struct jm_sysfs_meter *sysfs = &rail.sysfs;
        char label[32], enable[32];
        jm_format_text(label, sizeof label, is_old ? "rail_name_%d" : "in%d_label", channel);
        jm_format_text(enable, sizeof enable, "in%d_enable", channel);
        jm_format_text(sysfs->power, sizeof sysfs->power, is_old ? "in_power%d_input" : "curr%d_input",
                       channel);
        if (!is_old) {
            jm_format_text(sysfs->voltage, sizeof sysfs->voltage, "in%d_input", channel);
        }
        const bool is_wired = (jm_attribute_text(monitor, label, rail.label, sizeof rail.label)
                                   ? rail.label[0] != '\0' && strcmp(rail.label, "NC") != 0
                                   : jm_attribute_is_forbidden(monitor, label)) &&
                              !jm_attribute_is(monitor, enable, "0");
        stored = !is_wired || !jm_has_attribute(monitor, sysfs->power) || jm_array_push(rails, rail);
    }
    return stored;
}

/* The old driver's files are in an iio folder of the chip's, the new one's in a hwmon folder. */
static bool list_rails(const char *driver, bool is_old, rail_list *rails) {
    const struct jm_folder folder = jm_sysfs_folder(driver);
    jm_folders chips = {0}, monitors = {0};
    bool stored = jm_list_folder(&folder, "", &chips);
    for (size_t i = 0; stored && i < chips.count; i++) {
        const struct jm_folder hwmon = jm_folder_in(&chips.at[i], "hwmon");
        stored = jm_list_folder(&hwmon, "hwmon", &monitors) &&
                 (!is_old ||
                  (jm_list_folder(&chips.at[i], "iio", &monitors) && jm_array_push(&monitors, chips.at[i])));
    }
    for (size_t i = 0; stored && i < monitors.count; i++) {
        stored = list_channels(&monitors.at[i], is_old, rails);
    }
    jm_array_free(&chips);
    jm_array_free(&monitors);
    return stored;
}

static bool has_rail(const rail_list *rails, size_t count, const char *label) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(rails->at[i].label, label) == 0) {
            return true;
        }
    }
    return false;
}

static enum jm_meter_kind kind_of(const char *label) {
    const bool has_gpu = strstr(label, "GPU") != NULL, has_cpu = strstr(label, "CPU") != NULL;
    if (has_gpu != has_cpu) {
        return has_gpu ? JM_METER_GPU : JM_METER_CPU;
    }
    return strstr(label, "DDR") != NULL ? JM_METER_DRAM : JM_METER_OTHER;
}

/* input is the rail that feeds the whole module, or NULL. */
static void describe(const rail_list *rails, const char *label, const char *input,
                     struct jm_meter_info *info) {
    *info = (struct jm_meter_info){.backend = "jetson", .kind = kind_of(label), .is_spare = true};
    jm_format_text(info->id, sizeof info->id, "jetson:%s", label);
    jm_format_text(info->name, sizeof info->name, "Jetson %s", label);
    const char *outer = NULL;
    if (input != NULL && strcmp(label, input) == 0) {
        info->covers = JM_COVERS_MACHINE;
    } else if (strcmp(label, "VDDQ_VDD2_1V8AO") == 0 && has_rail(rails, rails->count, "VIN_SYS_5V0")) {
        outer = "VIN_SYS_5V0";
    } else if (input != NULL && info->kind == JM_METER_OTHER) {
        outer = input;
    } else if (strstr(label, "GPU") != NULL && info->kind == JM_METER_OTHER) {
        info->covers = JM_COVERS_GPU_AND_CPU;
    }
    if (outer != NULL) {
        info->is_spare = false;
        jm_format_text(info->note, sizeof info->note, "not counted: it is part of %s", outer);
    }
}

static jm_status add_rails(rail_list *rails, struct jm_found *found) {
    static const struct jm_meter_ops ops = {.read_power = read_power, .close = jm_close_sysfs_meter};
    const char *input = NULL;
    for (size_t i = 0; input == NULL && i < JM_COUNT_OF(INPUTS); i++) {
        input = has_rail(rails, rails->count, INPUTS[i]) ? INPUTS[i] : NULL;
    }
    jm_status status = JM_OK;
    for (size_t i = 0; status == JM_OK && i < rails->count; i++) {
        struct jm_sysfs_meter *sysfs = &rails->at[i].sysfs;
        if (!has_rail(rails, i, rails->at[i].label)) {
            const double window_ms = jm_attribute_number(&sysfs->folder, "update_interval");
            describe(rails, rails->at[i].label, input, &sysfs->meter.info);
            sysfs->meter.ops = &ops;
            sysfs->meter.info.facts =
                window_ms >= LEAST_WINDOW_MS && window_ms < 60e3
                    ? jm_averaged_power(jm_nanoseconds(window_ms / 1e3), CEILING_W)
                    : jm_delayed_power(window_ms >= 0 && window_ms < LEAST_WINDOW_MS ? 100 * JM_MS
                                                                                     : UNSTATED_DELAY_NS,
                                       CEILING_W);
            status = jm_add_sysfs_meter(sysfs, found);
        }
    }
    return status;
}

jm_status jm_find_jetson(struct jm_found *found) {
    rail_list rails = {0};
    const bool stored = list_rails("bus/i2c/drivers/ina3221", false, &rails) &&
                        list_rails("bus/i2c/drivers/ina3221x", true, &rails);
    bool is_forbidden = false, is_jetson = false;
    for (size_t i = 0; i < rails.count; i++) {
        const struct rail *rail = &rails.at[i];
        is_forbidden |=
            rail->label[0] == '\0' || jm_attribute_is_forbidden(&rail->sysfs.folder, rail->sysfs.power);
        /* Other boards use the same chip, for rails that nothing here can place. */
        is_jetson |= strstr(rail->label, "GPU") != NULL || strstr(rail->label, "CPU") != NULL ||
                     strcmp(rail->label, INPUTS[0]) == 0 || strcmp(rail->label, INPUTS[1]) == 0;
    }
    jm_status status = stored ? JM_OK : jm_fail_memory();
    if (stored && is_forbidden) {
        status = jm_found_notice(found, JM_NOTICE_ABSENT, "rails_forbidden", "Jetson rails",
                                 "run `sudo chmod -R a+r /sys/bus/i2c/drivers/ina3221*/*-004*/`",
                                 "their files are for root only");
    } else if (stored && is_jetson) {
        status = add_rails(&rails, found);
    }
    jm_array_free(&rails);
    return status;
}
