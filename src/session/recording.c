#include "session/recording.h"

#include <math.h>

#include "base/text.h"
#include "session/json.h"
#include "session/result.h"

static const char *const MARK_TYPES[] = {
    [JM_MARK_BEGIN] = "begin", [JM_MARK_END] = "end", [JM_MARK_END_COMMAND] = "exit", [JM_MARK_CUT] = "cut"};
static const char *const READING_TYPES[] = {
    [JM_READING_COUNTER] = "counter", [JM_READING_ANCHOR] = "anchor",  [JM_READING_POWER] = "power",
    [JM_READING_INSTANT] = "instant", [JM_READING_RING] = "ring",      [JM_READING_HEALTH] = "health",
    [JM_READING_FAILURE] = "failure", [JM_READING_SUSPEND] = "suspend"};
static const char *const WEIGHTS[] = {
    [JM_NOTICE_ABSENT] = "absent", [JM_NOTICE_WARNING] = "warning", [JM_NOTICE_UNMEASURED] = "unmeasured"};

/* Thirty years since the machine started: sums of a few such instants cannot overflow. */
static const json_int_t LATEST_NS = INT64_C(1000000000) * JM_S;
enum { MOST_METERS = 1024 };

static int place_in(const char *const *words, size_t count, const char *word) {
    for (size_t i = 0; word != NULL && i < count; i++) {
        if (strcmp(words[i], word) == 0) {
            return (int)i;
        }
    }
    return -1;
}

static const char *text_at(json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static bool copy_text_at(json_t *object, const char *key, char *text, size_t size) {
    const char *value = text_at(object, key);
    return value != NULL && jm_copy_text(text, size, value) && jm_make_printable(text) != NULL;
}

static double number_at(json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_number(value) && fabs(json_number_value(value)) < 1e30 ? json_number_value(value) : NAN;
}

static bool integer_at(json_t *object, const char *key, json_int_t least, json_int_t most, int64_t *integer) {
    json_t *value = json_object_get(object, key);
    *integer = json_integer_value(value);
    return json_is_integer(value) && *integer >= least && *integer <= most;
}

static json_t *timing_json(const struct jm_sensor_timing *timing) {
    return timing->period_ns == 0
               ? NULL
               : json_pack("{sI sI sI sI}", "period_ns", (json_int_t)timing->period_ns, "window_ns",
                           (json_int_t)timing->window_ns, "lag_ns", (json_int_t)timing->lag_ns, "lag_sd_ns",
                           (json_int_t)timing->lag_sd_ns);
}

static bool timing_at(json_t *meter, const char *key, struct jm_sensor_timing *timing) {
    json_t *object = json_object_get(meter, key);
    *timing = (struct jm_sensor_timing){0};
    return object == NULL || (integer_at(object, "period_ns", JM_MS, 10 * JM_S, &timing->period_ns) &&
                              integer_at(object, "window_ns", JM_US, 10 * JM_S, &timing->window_ns) &&
                              integer_at(object, "lag_ns", -10 * JM_S, 10 * JM_S, &timing->lag_ns) &&
                              integer_at(object, "lag_sd_ns", JM_US, 10 * JM_S, &timing->lag_sd_ns));
}

static json_t *meter_json(const struct jm_meter_info *meter) {
    const struct jm_sensor_facts *facts = &meter->facts;
    return json_pack("{so so so so ss si sb sI sI sf sI sI sI sb so* so* so* sI sb sb ss sb sf}", //
                     "id", jm_json_text(meter->id),                                               //
                     "name", jm_json_text(meter->name),                                           //
                     "backend", jm_json_text(meter->backend),                                     //
                     "driver", jm_json_text(meter->driver),                                       //
                     "kind", jm_kind_word(meter->kind),                                           //
                     "index", meter->index,                                                       //
                     "counted", meter->counted,                                                   //
                     "fast_period_ns", (json_int_t)facts->fast_period_ns,                         //
                     "wrap_uj", (json_int_t)facts->wrap_uj,                                       //
                     "ceiling_w", facts->ceiling_w,                                               //
                     "power_period_ns", (json_int_t)facts->power_period_ns,                       //
                     "power_window_ns", (json_int_t)facts->power_window_ns,                       //
                     "instant_window_ns", (json_int_t)facts->instant_window_ns,                   //
                     "counter_is_part_time", facts->counter_is_part_time,                         //
                     "probed_counter", timing_json(&facts->probed_counter),                       //
                     "probed_power", timing_json(&facts->probed_power),                           //
                     "probed_ring", timing_json(&facts->probed_ring),                             //
                     "coarse_uj", (json_int_t)facts->coarse_uj,                                   //
                     "is_from_agent", facts->is_from_agent,                                       //
                     "is_from_powermetrics", facts->is_from_powermetrics,                         //
                     "covers", jm_cover_word(meter->covers),                                      //
                     "power_is_slow", facts->power_is_slow,                                       //
                     "model_error", facts->model_error);
}

static bool meter_of(json_t *object, struct jm_meter_info *meter) {
    const char *const kinds[] = {jm_kind_word(0), jm_kind_word(1), jm_kind_word(2), jm_kind_word(3)};
    const int kind = place_in(kinds, JM_COUNT_OF(kinds), text_at(object, "kind"));
    struct jm_sensor_facts *facts = &meter->facts;
    int64_t index = 0;
    int64_t wrap_uj = 0;
    const bool is_whole = kind >= 0 && copy_text_at(object, "id", meter->id, sizeof meter->id) &&
                          copy_text_at(object, "name", meter->name, sizeof meter->name) &&
                          json_is_boolean(json_object_get(object, "counted")) &&
                          integer_at(object, "index", -1, INT16_MAX, &index) &&
                          integer_at(object, "wrap_uj", INT64_MIN, INT64_MAX, &wrap_uj) &&
                          integer_at(object, "fast_period_ns", 0, 60 * JM_S, &facts->fast_period_ns) &&
                          integer_at(object, "power_period_ns", 0, 3600 * JM_S, &facts->power_period_ns) &&
                          integer_at(object, "power_window_ns", 0, 3600 * JM_S, &facts->power_window_ns) &&
                          integer_at(object, "instant_window_ns", 0, 60 * JM_S, &facts->instant_window_ns) &&
                          timing_at(object, "probed_counter", &facts->probed_counter) &&
                          timing_at(object, "probed_power", &facts->probed_power) &&
                          timing_at(object, "probed_ring", &facts->probed_ring);
    meter->kind = is_whole ? (enum jm_meter_kind)kind : JM_METER_OTHER;
    meter->index = (int)index;
    meter->counted = json_is_true(json_object_get(object, "counted"));
    facts->wrap_uj = (uint64_t)wrap_uj;
    facts->counter_is_part_time = json_is_true(json_object_get(object, "counter_is_part_time"));
    int64_t coarse_uj = 0;
    facts->coarse_uj = integer_at(object, "coarse_uj", 0, INT32_MAX, &coarse_uj) ? (uint64_t)coarse_uj : 0;
    facts->is_from_agent = json_is_true(json_object_get(object, "is_from_agent"));
    facts->is_from_powermetrics = json_is_true(json_object_get(object, "is_from_powermetrics"));
    /* Older recordings lack these. */
    const char *const covers[] = {jm_cover_word(0), jm_cover_word(1), jm_cover_word(2)};
    const int cover = place_in(covers, JM_COUNT_OF(covers), text_at(object, "covers"));
    meter->covers = cover >= 0 ? (enum jm_meter_cover)cover : JM_COVERS_DEVICE;
    facts->power_is_slow = json_is_true(json_object_get(object, "power_is_slow"));
    facts->ceiling_w = number_at(object, "ceiling_w");
    facts->model_error = number_at(object, "model_error");
    return is_whole && facts->ceiling_w > 0 && facts->model_error >= 0;
}

static bool notice_of(json_t *object, struct jm_notice *notice) {
    const int weight = place_in(WEIGHTS, JM_COUNT_OF(WEIGHTS), text_at(object, "weight"));
    notice->weight = weight >= 0 ? (enum jm_notice_weight)weight : JM_NOTICE_WARNING;
    return weight >= 0 && copy_text_at(object, "code", notice->code, sizeof notice->code) &&
           copy_text_at(object, "subject", notice->subject, sizeof notice->subject) &&
           copy_text_at(object, "reason", notice->reason, sizeof notice->reason) &&
           copy_text_at(object, "cure", notice->cure, sizeof notice->cure);
}

json_t *jm_header_line(const struct jm_roster *roster, int64_t unix_offset_ns) {
    json_t *meters = json_array();
    json_t *notices = json_array();
    for (size_t i = 0; i < roster->meters.count; i++) {
        json_array_append_new(meters, meter_json(&roster->meters.at[i]));
    }
    for (size_t i = 0; i < roster->notices.count; i++) {
        const struct jm_notice *notice = &roster->notices.at[i];
        json_array_append_new(
            notices, json_pack("{ss so so so so}", "weight", WEIGHTS[notice->weight], "code",
                               jm_json_text(notice->code), "subject", jm_json_text(notice->subject), "reason",
                               jm_json_text(notice->reason), "cure", jm_json_text(notice->cure)));
    }
    const struct jm_tariff *tariff = &roster->tariff;
    return json_pack("{ss si ss so sI sI so so so so so so}",                //
                     "format", JM_RECORDING_FORMAT,                          //
                     "version", JM_RECORDING_VERSION,                        //
                     "joulemark", JOULEMARK_VERSION,                         //
                     "host", jm_json_text(roster->host),                     //
                     "origin_ns", (json_int_t)roster->origin_ns,             //
                     "unix_offset_ns", (json_int_t)unix_offset_ns,           //
                     "co2_per_kwh", jm_json_number(tariff->co2_g_per_kwh),   //
                     "co2_basis", jm_json_text(tariff->co2_basis),           //
                     "price_per_kwh", jm_json_number(tariff->price_per_kwh), //
                     "pue", jm_json_number(tariff->pue),                     //
                     "meters", meters,                                       //
                     "notices", notices);
}

bool jm_header_of_line(json_t *line, struct jm_roster *roster, int64_t *unix_offset_ns) {
    json_t *meters = json_object_get(line, "meters");
    json_t *notices = json_object_get(line, "notices");
    roster->tariff = (struct jm_tariff){number_at(line, "co2_per_kwh"), number_at(line, "price_per_kwh"),
                                        number_at(line, "pue"), ""};
    bool is_whole =
        json_array_size(meters) > 0 && json_array_size(meters) <= MOST_METERS && json_is_array(notices) &&
        copy_text_at(line, "host", roster->host, sizeof roster->host) &&
        copy_text_at(line, "co2_basis", roster->tariff.co2_basis, sizeof roster->tariff.co2_basis) &&
        integer_at(line, "origin_ns", 1, LATEST_NS, &roster->origin_ns) &&
        integer_at(line, "unix_offset_ns", -LATEST_NS, 8 * LATEST_NS, unix_offset_ns);
    for (size_t i = 0; is_whole && i < json_array_size(meters); i++) {
        struct jm_meter_info meter = {0};
        is_whole = meter_of(json_array_get(meters, i), &meter) && jm_array_push(&roster->meters, meter);
    }
    for (size_t i = 0; is_whole && i < json_array_size(notices); i++) {
        struct jm_notice notice;
        is_whole = notice_of(json_array_get(notices, i), &notice) && jm_array_push(&roster->notices, notice);
    }
    return is_whole;
}

json_t *jm_mark_line(const struct jm_mark *mark, const char *name) {
    const char *type = MARK_TYPES[mark->kind];
    const json_int_t at_ns = mark->at_ns;
    const json_int_t phase = mark->phase;
    switch (mark->kind) {
    case JM_MARK_BEGIN:
        return json_pack("{ss sI sI so}", "type", type, "at_ns", at_ns, "phase", phase, "name",
                         jm_json_text(name));
    case JM_MARK_END:
        return json_pack("{ss sI sI sf}", "type", type, "at_ns", at_ns, "phase", phase, "units", mark->units);
    case JM_MARK_END_COMMAND:
        return json_pack("{ss sI sI sf si}", "type", type, "at_ns", at_ns, "phase", phase, "units",
                         mark->units, "exit_code", mark->number);
    default:
        return json_pack("{ss sI si}", "type", type, "at_ns", at_ns, "kind", mark->number);
    }
}

bool jm_is_mark_type(const char *type) {
    return place_in(MARK_TYPES, JM_COUNT_OF(MARK_TYPES), type) >= 0;
}

bool jm_mark_of_line(json_t *line, struct jm_mark *mark, const char **name) {
    *mark = (struct jm_mark){
        .kind = (enum jm_mark_kind)place_in(MARK_TYPES, JM_COUNT_OF(MARK_TYPES), text_at(line, "type"))};
    *name = text_at(line, "name");
    int64_t number = 0;
    bool is_whole = integer_at(line, "at_ns", 1, LATEST_NS, &mark->at_ns);
    if (mark->kind == JM_MARK_CUT || mark->kind == JM_MARK_END_COMMAND) {
        is_whole &=
            integer_at(line, mark->kind == JM_MARK_CUT ? "kind" : "exit_code", INT32_MIN, INT32_MAX, &number);
    }
    if (mark->kind == JM_MARK_END || mark->kind == JM_MARK_END_COMMAND) {
        mark->units = number_at(line, "units");
    }
    mark->number = (int32_t)number;
    return is_whole && mark->units >= 0 && (mark->kind != JM_MARK_BEGIN || *name != NULL) &&
           (mark->kind == JM_MARK_CUT || integer_at(line, "phase", 1, JM_NEVER, &mark->phase));
}

static json_t *value_json(const struct jm_reading *reading) {
    const struct jm_health *health = &reading->health;
    switch (reading->kind) {
    case JM_READING_COUNTER:
    case JM_READING_ANCHOR:
        return json_pack("{sI}", "energy_uj", (json_int_t)reading->energy_uj);
    case JM_READING_HEALTH:
        return json_pack(
            "{so so so so so so si}", "clock_mhz", jm_json_number(health->clock_mhz), "max_clock_mhz",
            jm_json_number(health->max_clock_mhz), "busy_pct", jm_json_number(health->busy_pct),
            "mem_busy_pct", jm_json_number(health->mem_busy_pct), "temp_c", jm_json_number(health->temp_c),
            "power_limit_w", jm_json_number(health->power_limit_w), "throttle", health->throttle);
    case JM_READING_FAILURE:
    case JM_READING_SUSPEND:
        return json_object();
    default:
        return json_pack("{sf}", "watts", reading->watts);
    }
}

json_t *jm_reading_line(const struct jm_metered_reading *entry) {
    const struct jm_reading *reading = &entry->reading;
    json_t *line =
        json_pack("{ss si sI sI}", "type", READING_TYPES[reading->kind], "meter", (int)entry->meter,
                  "asked_ns", (json_int_t)reading->asked_ns, "answered_ns", (json_int_t)reading->answered_ns);
    if (json_object_update_new(line, value_json(reading)) != 0) {
        json_decref(line);
        return NULL;
    }
    return line;
}

static bool value_of(json_t *line, struct jm_reading *reading) {
    int64_t integer = 0;
    bool is_whole = true;
    switch (reading->kind) {
    case JM_READING_COUNTER:
    case JM_READING_ANCHOR:
        is_whole = integer_at(line, "energy_uj", INT64_MIN, INT64_MAX, &integer);
        reading->energy_uj = (uint64_t)integer;
        return is_whole;
    case JM_READING_HEALTH:
        is_whole = integer_at(line, "throttle", -1, INT32_MAX, &integer);
        reading->health = (struct jm_health){(float)number_at(line, "clock_mhz"),
                                             (float)number_at(line, "max_clock_mhz"),
                                             (float)number_at(line, "busy_pct"),
                                             (float)number_at(line, "mem_busy_pct"),
                                             (float)number_at(line, "temp_c"),
                                             (float)number_at(line, "power_limit_w"),
                                             (int)integer};
        return is_whole;
    case JM_READING_FAILURE:
    case JM_READING_SUSPEND:
        return true;
    default:
        reading->watts = number_at(line, "watts");
        return !isnan(reading->watts);
    }
}

bool jm_reading_of_line(json_t *line, struct jm_metered_reading *entry) {
    struct jm_reading *reading = &entry->reading;
    const int kind = place_in(READING_TYPES, JM_COUNT_OF(READING_TYPES), text_at(line, "type"));
    int64_t meter = 0;
    if (kind < 0 || !integer_at(line, "meter", 0, MOST_METERS, &meter)) {
        return false;
    }
    entry->meter = (size_t)meter;
    reading->kind = (enum jm_reading_kind)kind;
    return integer_at(line, "asked_ns", 1, LATEST_NS, &reading->asked_ns) &&
           integer_at(line, "answered_ns", reading->asked_ns, LATEST_NS, &reading->answered_ns) &&
           value_of(line, reading);
}
