#include "session/card_probe.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/files.h"
#include "session/card_file.h"
#include "timeline/tally.h"

enum { FORMAT_VERSION = 1, LONGEST_FILE = 4096 };

jm_status jm_card_store_probe(const struct jm_meter_info *card, json_t *findings) {
    char text[LONGEST_FILE];
    size_t length = 0;
    if (json_object_set_new(findings, "schema", json_integer(FORMAT_VERSION)) == 0) {
        length = json_dumpb(findings, text, sizeof text, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    }
    json_decref(findings);
    if (length == 0 || length >= sizeof text) {
        return jm_fail_memory();
    }
    text[length++] = '\n';
    char path[PATH_MAX];
    if (!jm_card_driver_path(card, "probe", path, sizeof path) ||
        !jm_write_file_atomically(path, text, length)) {
        return jm_fail(JM_IO,
                       "cannot keep the findings (%s): set JOULEMARK_HOME to a folder that can be written",
                       strerror(errno));
    }
    return JM_OK;
}

json_t *jm_card_load_probe(const struct jm_meter_info *card) {
    char path[PATH_MAX];
    char text[LONGEST_FILE + 1];
    if (card->kind != JM_METER_GPU || !jm_card_driver_path(card, "probe", path, sizeof path) ||
        !jm_read_file(path, text, sizeof text, NULL)) {
        return NULL;
    }
    json_t *findings = json_loads(text, 0, NULL);
    if (json_integer_value(json_object_get(findings, "schema")) != FORMAT_VERSION) {
        json_decref(findings);
        return NULL;
    }
    return findings;
}

static double seconds_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) && fabs(json_number_value(value)) < 3 ? json_number_value(value) : NAN;
}

static struct jm_sensor_timing timing_of(const json_t *sensor) {
    const double period_s = seconds_at(sensor, "period_s"), window_s = seconds_at(sensor, "window_s");
    const double lag_s = seconds_at(sensor, "lag_s"), err_s = seconds_at(sensor, "lag_err_s");
    if (!(period_s >= 0.001 && window_s >= 0.0005 && fabs(lag_s) < 1 && err_s >= 0.0001)) {
        return (struct jm_sensor_timing){0};
    }
    /* A window close to a whole number of periods is taken for one, with its centre where it was seen. */
    const int64_t period_ns = jm_nanoseconds(period_s);
    const int64_t periods = llround(window_s / period_s);
    const bool is_whole = periods > 0 && fabs(window_s / period_s / (double)periods - 1) < 0.15;
    const int64_t window_ns = is_whole ? periods * period_ns : jm_nanoseconds(window_s);
    return (struct jm_sensor_timing){period_ns, window_ns,
                                     jm_nanoseconds(lag_s + window_s / 2) - window_ns / 2,
                                     jm_nanoseconds(err_s / JM_Z95)};
}

void jm_card_apply_probe(struct jm_meter_info *card) {
    json_t *findings = jm_card_load_probe(card);
    if (findings == NULL) {
        return;
    }
    struct jm_sensor_facts *facts = &card->facts;
    facts->probed_counter = timing_of(json_object_get(findings, "counter"));
    facts->probed_power = timing_of(json_object_get(findings, "power"));
    facts->probed_ring = timing_of(json_object_get(findings, "ring"));
    const struct jm_sensor_timing instant = timing_of(json_object_get(findings, "instant"));
    json_decref(findings);
    if (facts->probed_power.period_ns > 0) {
        facts->power_period_ns = facts->probed_power.period_ns;
        facts->power_window_ns = facts->probed_power.window_ns;
    }
    if (instant.period_ns > 0) {
        facts->instant_window_ns = instant.window_ns;
    }
}
