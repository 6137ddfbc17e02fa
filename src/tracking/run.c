#include "tracking/run.h"

#include "base/array.h"
#include "base/text.h"
#include "report/fields.h"

/* No sum over a store can overflow with figures below the first; the second is the year 9999. */
#define LARGEST_FIGURE 1e100
#define LATEST_START 253402300799.0

jm_status jm_project_check(const char *project) {
    char printable[JM_LONGEST_PROJECT + 1];
    if (project[0] == '\0' || !jm_copy_text(printable, sizeof printable, project) ||
        strcmp(jm_make_printable(printable), project) != 0) {
        return jm_refuse_value(project,
                               "is not a project's name: give 1 to 128 bytes of UTF-8 text, on one line");
    }
    return JM_OK;
}

/* Recursion ends at JM_DEEPEST_RUN. A NUL would cut a text short for some readers and not for others. */
static bool is_plain(json_t *value, int levels) {
    if (json_is_string(value)) {
        return strlen(json_string_value(value)) == json_string_length(value);
    }
    bool plain = levels > 0 || !(json_is_object(value) || json_is_array(value));
    for (size_t i = 0; plain && i < json_array_size(value); i++) {
        plain = is_plain(json_array_get(value, i), levels - 1);
    }
    for (void *at = json_object_iter(value); plain && at != NULL; at = json_object_iter_next(value, at)) {
        plain = is_plain(json_object_iter_value(at), levels - 1);
    }
    return plain;
}

static bool is_absent(const json_t *value) {
    return value == NULL || json_is_null(value);
}

static jm_status refuse_field(const char *key, const char *expected) {
    return jm_fail(JM_INVALID, "a run's \"%s\" must be %s", key, expected);
}

static jm_status check_figures(const json_t *run) {
    static const struct {
        const char *key, *expected;
        double most;
        bool is_needed;
    } figures[] = {
        {"started_at", "a Unix time in seconds", LATEST_START, true},
        {"duration_s", "a number, 0 or more", LARGEST_FIGURE, true},
        {"coverage", "null, or a number from 0 to 1", 1, false},
        {"limit_pct", "null, or a number from 0 to 100", 100, false},
    };
    static const char *const amounts[] = {"energy_j", "energy_err_j", "gpu_energy_j", "cpu_energy_j",
                                          "avg_w",    "peak_w",       "co2_g",        "locked_mhz"};
    for (size_t i = 0; i < JM_COUNT_OF(figures); i++) {
        const json_t *value = json_object_get(run, figures[i].key);
        const double number = report_number_of(value);
        if ((figures[i].is_needed || !is_absent(value)) && !(number >= 0 && number <= figures[i].most)) {
            return refuse_field(figures[i].key, figures[i].expected);
        }
    }
    for (size_t i = 0; i < JM_COUNT_OF(amounts); i++) {
        const json_t *value = json_object_get(run, amounts[i]);
        const double number = report_number_of(value);
        if (!is_absent(value) && !(number >= 0 && number <= LARGEST_FIGURE)) {
            return refuse_field(amounts[i], "null, or a number, 0 or more");
        }
    }
    /* Prices do fall below zero. */
    const json_t *cost = json_object_get(run, "cost");
    return is_absent(cost) || fabs(report_number_of(cost)) <= LARGEST_FIGURE
               ? JM_OK
               : refuse_field("cost", "null or a number");
}

static bool holds_only(json_t *container, json_type type) {
    bool holds = true;
    for (size_t i = 0; i < json_array_size(container); i++) {
        holds &= json_typeof(json_array_get(container, i)) == type;
    }
    for (void *at = json_object_iter(container); at != NULL; at = json_object_iter_next(container, at)) {
        holds &= json_typeof(json_object_iter_value(at)) == type;
    }
    return holds;
}

static jm_status check_parts(const json_t *run) {
    static const struct {
        const char *key, *expected;
        json_type type, items; /* JSON_NULL: any */
    } parts[] = {
        {"host", "text", JSON_STRING, JSON_NULL},
        {"attribution", "text", JSON_STRING, JSON_NULL},
        {"devices", "an object", JSON_OBJECT, JSON_NULL},
        {"gpu", "an object", JSON_OBJECT, JSON_NULL},
        {"hardware", "an object", JSON_OBJECT, JSON_NULL},
        {"steps", "an object", JSON_OBJECT, JSON_NULL},
        {"summary", "an object of summaries", JSON_OBJECT, JSON_OBJECT},
        {"meters", "a list of objects", JSON_ARRAY, JSON_OBJECT},
        {"warnings", "a list of sentences", JSON_ARRAY, JSON_STRING},
        {"warning_codes", "a list of words", JSON_ARRAY, JSON_STRING},
    };
    for (size_t i = 0; i < JM_COUNT_OF(parts); i++) {
        json_t *value = json_object_get(run, parts[i].key);
        if (!is_absent(value) && (json_typeof(value) != parts[i].type ||
                                  (parts[i].items != JSON_NULL && !holds_only(value, parts[i].items)))) {
            return refuse_field(parts[i].key, parts[i].expected);
        }
    }
    return JM_OK;
}

static jm_status check_labels(const json_t *run) {
    const char *id = report_text(run, "id"), *name = report_text(run, "name");
    if (report_number(run, "schema") != 1) {
        return refuse_field("schema", "1; a later one needs a newer joulemark");
    }
    if (strlen(id) != JM_RUN_ID_SIZE - 1 || strspn(id, "0123456789abcdef") != JM_RUN_ID_SIZE - 1) {
        return refuse_field("id", "32 hex digits, in lower case");
    }
    if (name[0] == '\0' || strlen(name) > JM_LONGEST_RUN_NAME) {
        return refuse_field("name", "text of 1 to 512 bytes");
    }
    if (strlen(report_text(run, "host")) > JM_LONGEST_RUN_NAME) {
        return refuse_field("host", "text of at most 512 bytes");
    }
    if (!report_text_is(run, "source", "measured") && !report_text_is(run, "source", "estimated") &&
        !report_text_is(run, "source", "mixed")) {
        return refuse_field("source", "measured, estimated or mixed");
    }
    return jm_project_check(report_text(run, "project"));
}

jm_status jm_run_check(const json_t *run) {
    if (!json_is_object(run) || !is_plain((json_t *)run, JM_DEEPEST_RUN)) {
        return jm_fail(JM_INVALID, "a run must be a JSON object, at most %d levels deep, with no NUL in it",
                       JM_DEEPEST_RUN);
    }
    jm_status status = check_labels(run);
    status = status == JM_OK ? check_figures(run) : status;
    return status == JM_OK ? check_parts(run) : status;
}

bool jm_run_is_shared(const json_t *run) {
    const json_t *codes = json_object_get(run, "warning_codes");
    for (size_t i = 0; i < json_array_size(codes); i++) {
        if (strstr(report_text_of(json_array_get(codes, i)), "shared") != NULL) {
            return true;
        }
    }
    return false;
}

bool jm_run_is_phases_only(const json_t *run) {
    return !json_is_number(json_object_get(run, "energy_j")) && json_object_get(run, "meters") == NULL &&
           report_text_is(run, "name", "phases");
}

json_t *jm_run_meters(const json_t *run) {
    if (json_object_get(run, "meters") != NULL) {
        return json_incref(json_object_get(run, "meters"));
    }
    json_t *meters = json_array(), *energy_j = NULL;
    const char *name = NULL;
    json_object_foreach(json_object_get(run, "devices"), name, energy_j) {
        const char *kind = jm_starts_with(name, "GPU ")   ? "gpu"
                           : jm_starts_with(name, "DRAM") ? "dram"
                                                          : "cpu";
        json_array_append_new(meters,
                              json_pack("{ss ss sO}", "name", name, "kind", kind, "energy_j", energy_j));
    }
    return meters;
}
