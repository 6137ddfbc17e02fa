#include "session/options.h"

#include "base/text.h"
#include "base/units.h"
#include "meters/gpu_list.h"
#include "session/carbon.h"
#include "session/settings.h"

/* No meter moves faster than the first, and nobody waits longer than the second. */
#define SHORTEST_INTERVAL_NS JM_MS
#define LONGEST_INTERVAL_NS (JM_S * 24 * 3600)

static void set_defaults(struct jm_options *options) {
    *options = (struct jm_options){
        .request = {.want_gpu = true, .want_cpu = true, .numbering = JM_GPUS_VISIBLE},
        .interval_ns = 100 * JM_MS,
        .estimate = JM_ESTIMATE_NEVER,
        .estimate_self = true,
        .tariff = jm_tariff_unset(),
    };
}

jm_options *jm_options_new(void) {
    struct jm_options *options = malloc(sizeof *options);
    if (options != NULL) {
        set_defaults(options);
    }
    return options;
}

void jm_options_free(jm_options *options) {
    free(options);
}

static jm_status set_gpu_list(struct jm_meter_request *request, enum jm_gpu_numbering numbering,
                              const char *value) {
    if (strlen(value) >= sizeof request->gpus) {
        return jm_refuse_value(value, "is too long: shorten the UUIDs to their first digits, or use indices");
    }
    const jm_status status = jm_check_gpu_list(value);
    if (status == JM_OK) {
        request->numbering = numbering;
        jm_copy_text(request->gpus, sizeof request->gpus, value);
    }
    return status;
}

static jm_status set_gpus(struct jm_options *options, const char *value) {
    return set_gpu_list(&options->request, JM_GPUS_SMI, value);
}

static jm_status set_cuda_gpus(struct jm_options *options, const char *value) {
    return set_gpu_list(&options->request, JM_GPUS_CUDA, value);
}

static jm_status set_devices(struct jm_options *options, const char *value) {
    const bool all = jm_equal_ignoring_case(value, "all");
    const bool gpu = jm_equal_ignoring_case(value, "gpu"), cpu = jm_equal_ignoring_case(value, "cpu");
    if (!all && !gpu && !cpu) {
        return jm_refuse_value(value, "is not a kind of device: expected gpu, cpu or all");
    }
    options->request.want_gpu = all || gpu;
    options->request.want_cpu = all || cpu;
    return JM_OK;
}

static jm_status set_interval(struct jm_options *options, const char *value) {
    double bare = 0;
    if (jm_parse_number(value, &bare) && bare >= 10) {
        return jm_fail(JM_INVALID, "'%.40s' is ambiguous: add a unit, as in %.40sms or %.40ss", value, value,
                       value);
    }
    int64_t interval_ns = 0;
    if (!jm_parse_duration(value, &interval_ns) || interval_ns == 0) {
        return jm_refuse_value(value, "is not an interval: expected seconds above 0, such as 0.1, or a time "
                                      "with a unit, such as 100ms or 60s");
    }
    options->interval_ns = jm_min_ns(jm_max_ns(interval_ns, SHORTEST_INTERVAL_NS), LONGEST_INTERVAL_NS);
    return JM_OK;
}

static jm_status set_estimate(struct jm_options *options, const char *value) {
    static const char *const names[] = {
        [JM_ESTIMATE_NEVER] = "never", [JM_ESTIMATE_FALLBACK] = "fallback", [JM_ESTIMATE_CPU] = "cpu"};
    for (size_t policy = 0; policy < JM_COUNT_OF(names); policy++) {
        if (jm_equal_ignoring_case(value, names[policy])) {
            options->estimate = (enum jm_estimate_policy)policy;
            return JM_OK;
        }
    }
    return jm_refuse_value(value, "does not say when to estimate: expected never, fallback or cpu");
}

static jm_status set_estimate_of(struct jm_options *options, const char *value) {
    const bool self = jm_equal_ignoring_case(value, "self");
    if (!self && !jm_equal_ignoring_case(value, "children")) {
        return jm_refuse_value(value, "does not say whose CPU time counts: expected self or children");
    }
    options->estimate_self = self;
    return JM_OK;
}

static jm_status set_record(struct jm_options *options, const char *value) {
    if (*value == '\0' || strlen(value) >= sizeof options->record_path) {
        return jm_refuse_value(value, "is not a file name: expected a path of 1 to 4095 bytes");
    }
    jm_copy_text(options->record_path, sizeof options->record_path, value);
    return JM_OK;
}

static jm_status set_trace(struct jm_options *options, const char *value) {
    const bool yes = jm_equal_ignoring_case(value, "yes");
    if (!yes && !jm_equal_ignoring_case(value, "no")) {
        return jm_refuse_value(value, "is neither yes nor no");
    }
    options->trace = yes;
    return JM_OK;
}

static jm_status set_label(char *label, size_t size, const char *value) {
    if (*value == '\0' || strlen(value) >= size) {
        return jm_refuse_value(value, *value == '\0' ? "is empty: give a name" : "is too long for a name");
    }
    jm_copy_text(label, size, value);
    return JM_OK;
}

static jm_status set_track(struct jm_options *options, const char *value) {
    return set_label(options->project, sizeof options->project, value);
}

static jm_status set_name(struct jm_options *options, const char *value) {
    return set_label(options->name, sizeof options->name, value);
}

jm_status jm_options_set(jm_options *options, const char *key, const char *value) {
    static const struct {
        const char *key;
        jm_status (*set)(struct jm_options *options, const char *value);
    } setters[] = {
        {"gpus", set_gpus},         {"cuda_gpus", set_cuda_gpus}, {"devices", set_devices},
        {"interval", set_interval}, {"estimate", set_estimate},   {"estimate_of", set_estimate_of},
        {"record", set_record},     {"trace", set_trace},         {"track", set_track},
        {"name", set_name},
    };
    if (options == NULL || key == NULL || value == NULL) {
        return jm_fail(JM_INVALID, "jm_options_set needs options, a key and a value, and one was NULL");
    }
    if (jm_is_tariff_key(key)) {
        return jm_tariff_set(&options->tariff, key, value);
    }
    for (size_t i = 0; i < JM_COUNT_OF(setters); i++) {
        if (strcmp(key, setters[i].key) == 0) {
            return setters[i].set(options, value);
        }
    }
    return jm_refuse_value(key, "is not an option: joulemark.h lists them at jm_options_set");
}

jm_status jm_options_resolve(const struct jm_options *given, struct jm_options *resolved) {
    if (given != NULL) {
        *resolved = *given;
    } else {
        set_defaults(resolved);
    }
    struct jm_tariff settings;
    const jm_status status = jm_settings_read(&settings);
    if (status == JM_OK) {
        jm_tariff_fill(&resolved->tariff, &settings);
    }
    return status;
}
