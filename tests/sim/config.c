#include "config.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "nvml_api.h"
#include "sim.h"

enum type { TEXT, REAL, WHOLE, MILLISECONDS, SECONDS, SWITCH, STATUS, KINDS, ARCHITECTURE, GLITCH };

struct key {
    const char *name;
    enum type type;
    size_t offset;
};

#define AT(field) offsetof(struct config, field)
static const struct key keys[] = {
    {"name", TEXT, AT(name)},
    {"uuid", TEXT, AT(uuid)},
    {"driver_version", TEXT, AT(driver_version)},
    {"architecture", ARCHITECTURE, AT(architecture)},
    {"compute_major", WHOLE, AT(compute_major)},
    {"compute_minor", WHOLE, AT(compute_minor)},
    {"cores", WHOLE, AT(cores)},
    {"pci_bus", WHOLE, AT(pci_bus)},
    {"mig_slices", WHOLE, AT(mig_slices)},
    {"idle_w", REAL, AT(idle_w)},
    {"raised_w", REAL, AT(raised_w)},
    {"raised_hold_s", SECONDS, AT(raised_hold_ns)},
    {"raised_decay_s", SECONDS, AT(raised_decay_ns)},
    {"counter", STATUS, AT(counter.status)},
    {"counter_j", REAL, AT(counter_j)},
    {"counter_period_ms", MILLISECONDS, AT(counter.period_ns)},
    {"counter_phase_ms", MILLISECONDS, AT(counter.phase_ns)},
    {"counter_jitter_ms", MILLISECONDS, AT(counter.jitter_ns)},
    {"counter_lag_ms", MILLISECONDS, AT(counter.lag_ns)},
    {"counter_delay_ms", MILLISECONDS, AT(counter_delay_ns)},
    {"counter_window_ms", MILLISECONDS, AT(counter.window_ns)},
    {"counter_noise", REAL, AT(counter.noise)},
    {"counter_gain", REAL, AT(counter.gain)},
    {"fragile", SWITCH, AT(fragile)},
    {"sweep_ms", MILLISECONDS, AT(sweep_ns)},
    {"power", STATUS, AT(power.status)},
    {"power_period_ms", MILLISECONDS, AT(power.period_ns)},
    {"power_phase_ms", MILLISECONDS, AT(power.phase_ns)},
    {"power_jitter_ms", MILLISECONDS, AT(power.jitter_ns)},
    {"power_lag_ms", MILLISECONDS, AT(power.lag_ns)},
    {"power_window_ms", MILLISECONDS, AT(power.window_ns)},
    {"power_noise", REAL, AT(power.noise)},
    {"power_gain", REAL, AT(power.gain)},
    {"instant", STATUS, AT(instant_status)},
    {"instant_window_ms", MILLISECONDS, AT(instant_window_ns)},
    {"average", STATUS, AT(average_status)},
    {"average_window_ms", MILLISECONDS, AT(average_window_ns)},
    {"field_scope", WHOLE, AT(field_scope)},
    {"busy_window_ms", MILLISECONDS, AT(busy_window_ns)},
    {"ring", STATUS, AT(ring.status)},
    {"ring_period_ms", MILLISECONDS, AT(ring.period_ns)},
    {"ring_phase_ms", MILLISECONDS, AT(ring.phase_ns)},
    {"ring_jitter_ms", MILLISECONDS, AT(ring.jitter_ns)},
    {"ring_lag_ms", MILLISECONDS, AT(ring.lag_ns)},
    {"ring_window_ms", MILLISECONDS, AT(ring.window_ns)},
    {"ring_noise", REAL, AT(ring.noise)},
    {"ring_gain", REAL, AT(ring.gain)},
    {"ring_entries", WHOLE, AT(ring_entries)},
    {"ring_junk", SWITCH, AT(ring_junk)},
    {"latency_ms", MILLISECONDS, AT(latency_ns)},
    {"other_latency_ms", MILLISECONDS, AT(other_latency_ns)},
    {"latency_before", REAL, AT(latency_before)},
    {"latency_spread", REAL, AT(latency_spread)},
    {"sweep_wait_ms", MILLISECONDS, AT(sweep_wait_ns)},
    {"ambient_c", REAL, AT(ambient_c)},
    {"heat_c_per_w", REAL, AT(heat_c_per_w)},
    {"heat_s", SECONDS, AT(heat_ns)},
    {"leak_w_per_c", REAL, AT(leak_w_per_c)},
    {"throttle_c", REAL, AT(throttle_c)},
    {"limit_w", REAL, AT(limit_w)},
    {"default_limit_w", REAL, AT(default_limit_w)},
    {"min_limit_w", REAL, AT(min_limit_w)},
    {"max_limit_w", REAL, AT(max_limit_w)},
    {"max_clock_mhz", WHOLE, AT(max_clock_mhz)},
    {"base_clock_mhz", WHOLE, AT(base_clock_mhz)},
    {"idle_clock_mhz", WHOLE, AT(idle_clock_mhz)},
    {"memory_clock_mhz", WHOLE, AT(memory_clock_mhz)},
    {"locked_mhz", WHOLE, AT(locked_mhz)},
    {"set_limit", STATUS, AT(set_limit_status)},
    {"set_clocks", STATUS, AT(set_clocks_status)},
    {"extra_reasons", WHOLE, AT(extra_reasons)},
    {"accounting", SWITCH, AT(accounting)},
    {"no_process_memory", SWITCH, AT(no_process_memory)},
    {"parent_list", STATUS, AT(parent_list_status)},
    {"process_period_ms", MILLISECONDS, AT(process_period_ns)},
    {"init", STATUS, AT(init_status)},
    {"lost", SWITCH, AT(lost)},
    {"no_permission", SWITCH, AT(no_permission)},
    {"stuck", SWITCH, AT(stuck)},
    {"error", STATUS, AT(error)},
    {"error_calls", KINDS, AT(error_kinds)},
    {"error_count", WHOLE, AT(error_count)},
    {"unsupported", KINDS, AT(unsupported_kinds)},
    {"hang", KINDS, AT(hang_kinds)},
    {"hang_s", SECONDS, AT(hang_ns)},
    {"zero_power", WHOLE, AT(zero_power)},
    {"reset", SWITCH, AT(reset)},
    {"glitch", GLITCH, AT(glitch)},
};

struct word {
    const char *name;
    int value;
};

static const struct word switches[] = {{"0", 0}, {"1", 1}, {"off", 0}, {"on", 1}, {0}};
static const struct word glitches[] = {
    {"none", GLITCH_NONE}, {"low", GLITCH_LOW}, {"high", GLITCH_HIGH}, {0}};
static const struct word architectures[] = {{"kepler", 2},     {"maxwell", 3}, {"pascal", 4},   {"volta", 5},
                                            {"turing", 6},     {"ampere", 7},  {"ada", 8},      {"hopper", 9},
                                            {"blackwell", 10}, {"future", 99}, {"unknown", -1}, {0}};
static const struct word statuses[] = {{"on", NVML_SUCCESS},
                                       {"ok", NVML_SUCCESS},
                                       {"none", NVML_SUCCESS},
                                       {"off", NVML_NOT_SUPPORTED},
                                       {"not_supported", NVML_NOT_SUPPORTED},
                                       {"no_permission", NVML_NO_PERMISSION},
                                       {"driver_not_loaded", NVML_DRIVER_NOT_LOADED},
                                       {"timeout", NVML_TIMEOUT},
                                       {"lost", NVML_GPU_IS_LOST},
                                       {"reset_required", NVML_RESET_REQUIRED},
                                       {"blocked", NVML_OPERATING_SYSTEM},
                                       {"version_mismatch", NVML_LIB_RM_VERSION_MISMATCH},
                                       {"not_ready", NVML_NOT_READY},
                                       {"unknown", NVML_UNKNOWN},
                                       {0}};
static const struct word kind_words[] = {{"none", 0},
                                         {"all", KIND(CALL_KINDS) - 1 - KIND(CALL_INIT)},
                                         {"init", KIND(CALL_INIT)},
                                         {"handle", KIND(CALL_HANDLE)},
                                         {"identity", KIND(CALL_IDENTITY)},
                                         {"energy", KIND(CALL_ENERGY)},
                                         {"power", KIND(CALL_POWER)},
                                         {"instant", KIND(CALL_INSTANT)},
                                         {"fields", KIND(CALL_FIELDS)},
                                         {"samples", KIND(CALL_SAMPLES)},
                                         {"clocks", KIND(CALL_CLOCKS)},
                                         {"throttle", KIND(CALL_THROTTLE)},
                                         {"temperature", KIND(CALL_TEMPERATURE)},
                                         {"utilization", KIND(CALL_UTILIZATION)},
                                         {"limits", KIND(CALL_LIMITS)},
                                         {"set_limit", KIND(CALL_SET_LIMIT)},
                                         {"set_clocks", KIND(CALL_SET_CLOCKS)},
                                         {"processes", KIND(CALL_PROCESSES)},
                                         {"process_samples", KIND(CALL_PROCESS_SAMPLES)},
                                         {"accounting", KIND(CALL_ACCOUNTING)},
                                         {0}};

static _Thread_local char last_error[400];

const char *sim_error(void) {
    return last_error;
}

bool fail_with(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return false;
}

static bool parse_word(const char *what, const char *text, size_t length, const struct word *words,
                       int *value) {
    for (const struct word *word = words; word->name; word++) {
        if (strlen(word->name) == length && memcmp(word->name, text, length) == 0) {
            *value = word->value;
            return true;
        }
    }
    fail_with("%s: '%.*s' is not one of", what, (int)length, text);
    for (const struct word *word = words; word->name; word++) {
        const size_t used = strlen(last_error);
        snprintf(last_error + used, sizeof last_error - used, " %s", word->name);
    }
    return false;
}

bool parse_kinds(const char *text, int *kinds) {
    *kinds = 0;
    do {
        const size_t length = strcspn(text, ",");
        int kind = 0;
        if (!parse_word("kind of call", text, length, kind_words, &kind)) {
            return false;
        }
        *kinds |= kind;
        text += length;
    } while (*text++ == ',');
    return true;
}

bool parse_number(const char *what, const char *text, double low, double high, double *number) {
    /* Tests of the product switch to locales with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text || *end || !(*number >= low && *number <= high)) {
        return fail_with("%s: '%s' is not a number from %g to %g", what, text, low, high);
    }
    return true;
}

static bool set_number(const struct key *key, const char *text, void *field) {
    double number = 0;
    if (!parse_number(key->name, text, 0, key->type == REAL ? 1e15 : 1e9, &number)) {
        return false;
    }
    if (key->type == REAL) {
        *(double *)field = number;
    } else if (key->type != WHOLE) {
        *(int64_t *)field = jm_nanoseconds(key->type == SECONDS ? number : number / 1000);
    } else if (number == floor(number)) {
        *(int *)field = (int)number;
    } else {
        return fail_with("%s: '%s' is not a whole number", key->name, text);
    }
    return true;
}

static bool set_value(const struct key *key, const char *text, void *field) {
    static const struct word *const words[] = {
        [SWITCH] = switches, [STATUS] = statuses, [ARCHITECTURE] = architectures, [GLITCH] = glitches};
    if (key->type == TEXT) {
        snprintf(field, TEXT_SIZE, "%s", text);
        return true;
    }
    if (key->type == KINDS) {
        return parse_kinds(text, field);
    }
    if (words[key->type]) {
        return parse_word(key->name, text, strlen(text), words[key->type], field);
    }
    return set_number(key, text, field);
}

bool config_set(struct config *config, const char *key, const char *value) {
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (strcmp(keys[i].name, key) == 0) {
            return set_value(&keys[i], value, (char *)config + keys[i].offset);
        }
    }
    return fail_with("unknown key '%s': see docs/simulator.md", key);
}

static bool copy_part(char *to, size_t size, const char *from, const char *end) {
    return snprintf(to, size, "%.*s", (int)(end - from), from) < (int)size;
}

int setting_next(const char **text, struct setting *setting) {
    static const char spaces[] = " \t\r\n";
    const char *start = *text + strspn(*text, spaces);
    if (!*start) {
        return 0;
    }
    const char *equals = start + strcspn(start, "= \t\r\n");
    const char *dot = memchr(start, '.', (size_t)(equals - start));
    const char *value = *equals == '=' ? equals + 1 : equals;
    const bool quoted = *value == '"' || *value == '\'';
    const char *end = quoted ? strchr(value + 1, *value) : value + strcspn(value, spaces);
    if (*equals != '=' || !end ||
        !copy_part(setting->target, sizeof setting->target, start, dot ? dot : start) ||
        !copy_part(setting->key, sizeof setting->key, dot ? dot + 1 : start, equals) ||
        !copy_part(setting->value, sizeof setting->value, value + quoted, end)) {
        fail_with("expected key=value, with a value of under %d bytes, at '%.40s'", TEXT_SIZE, start);
        return -1;
    }
    *text = end + quoted;
    return 1;
}

static bool check_sensor(const char *name, const struct sensor *sensor) {
    if (sensor->period_ns > 0 && 2 * sensor->jitter_ns >= sensor->period_ns) {
        return fail_with("%s_jitter_ms must be under half of %s_period_ms", name, name);
    }
    return true;
}

bool config_check(const struct config *config) {
    const struct sensor *counter = &config->counter;
    if (counter->window_ns > counter->period_ns) {
        return fail_with("counter_window_ms must not exceed counter_period_ms");
    }
    if (counter->period_ns > 0 &&
        (counter->lag_ns + config->counter_delay_ns) / counter->period_ns >= COUNTER_SUMS - 4) {
        return fail_with("counter_lag_ms and counter_delay_ms must add up to under %d periods",
                         COUNTER_SUMS - 4);
    }
    if (!config->power.period_ns || !config->ring.period_ns || !config->sweep_ns || !config->heat_ns ||
        !config->busy_window_ns || !config->max_clock_mhz) {
        return fail_with(
            "power_period_ms, ring_period_ms, sweep_ms, busy_window_ms, heat_s and max_clock_mhz "
            "must be above 0");
    }
    if (config->latency_before > 1 || config->latency_spread > 1) {
        return fail_with("latency_before and latency_spread must be from 0 to 1");
    }
    if (config->mig_slices > MAX_MIG_SLICES) {
        return fail_with("mig_slices must be at most %d", MAX_MIG_SLICES);
    }
    return check_sensor("counter", counter) && check_sensor("power", &config->power) &&
           check_sensor("ring", &config->ring);
}
