#include "cli/library.h"

#include "cli/console.h"
#include "cli/password.h"
#include "report/fields.h"

/* Enough for Unix time to 10 microseconds, and too few to show binary rounding. */
#define JSON_DIGITS 15

const struct cli_flag cli_device_flags[] = {
    {"gpus", "LIST", "Cards by nvidia-smi's or amd-smi's index, by UUID, or all (default: those visible)",
     "gpus"},
    {"devices", "gpu|cpu|all", "Count only this kind of device (default: all)", "devices"},
    {0},
};

const struct cli_flag cli_tariff_flags[] = {
    {"country", "ISO", "Use this country's yearly grid intensity, as in FR or USA", "country"},
    {"co2-per-kwh", "G", "Use your own intensity, in grams of CO2e per kWh", "co2_per_kwh"},
    {"price-per-kwh", "P", "Price of a kWh, in any currency", "price_per_kwh"},
    {"pue", "X", "The data centre's overhead, applied to CO2 and cost (default: 1)", "pue"},
    {0},
};

bool cli_check(jm_status status) {
    return status == JM_OK || cli_refuse("%s", jm_last_error());
}

jm_options *cli_options(const struct cli_args *args) {
    jm_options *options = jm_options_new();
    if (options == NULL) {
        cli_say("out of memory");
        return NULL;
    }
    for (size_t i = 0; i < args->given.count; i++) {
        const struct cli_given *given = &args->given.at[i];
        if (given->flag->option != NULL &&
            jm_options_set(options, given->flag->option, given->value) != JM_OK) {
            cli_say("--%s: %s", given->flag->name, jm_last_error());
            jm_options_free(options);
            return NULL;
        }
    }
    return options;
}

/* Takes the outcome of a *_json call. */
static json_t *parsed(jm_status status, char **text) {
    if (!cli_check(status)) {
        return NULL;
    }
    json_error_t error;
    json_t *json = json_loads(*text, 0, &error);
    jm_text_free(*text);
    if (json == NULL) {
        cli_say("cannot read the library's answer: %s", error.text);
    }
    return json;
}

json_t *cli_status(jm_session *session) {
    char *text = NULL;
    return parsed(jm_session_status_json(session, &text), &text);
}

json_t *cli_trace(jm_session *session) {
    char *text = NULL;
    return parsed(jm_session_trace_json(session, &text), &text);
}

json_t *cli_result(jm_session *session, jm_phase phase) {
    jm_result *result = NULL;
    if (!cli_check(jm_phase_result(session, phase, &result))) {
        return NULL;
    }
    char *text = NULL;
    json_t *json = parsed(jm_result_json(result, &text), &text);
    jm_result_free(result);
    return json;
}

json_t *cli_checkup(const jm_options *options) {
    char *text = NULL;
    cli_ask_for_password();
    return parsed(jm_doctor_json(options, &text), &text);
}

char *cli_json_text(const json_t *json, bool indented) {
    struct cli_draft draft;
    if (!cli_draft_open(&draft)) {
        return NULL;
    }
    json_dumpf(json, draft.stream, JSON_INDENT(indented ? 2 : 0) | JSON_REAL_PRECISION(JSON_DIGITS));
    fputc('\n', draft.stream);
    if (!cli_draft_close(&draft)) {
        free(draft.text);
        return NULL;
    }
    return draft.text;
}

bool cli_print_json(const json_t *json) {
    char *text = cli_json_text(json, false);
    const bool printed = text != NULL && cli_print(text, strlen(text));
    free(text);
    return printed;
}

static bool lists(const json_t *array, const json_t *item) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_equal(json_array_get(array, i), item)) {
            return true;
        }
    }
    return false;
}

size_t cli_warn(const json_t *source, const json_t *known) {
    const json_t *warnings = json_object_get(source, "warnings");
    size_t printed = 0;
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        if (!lists(json_object_get(known, "warnings"), warning)) {
            cli_say("warning: %s", report_text_of(warning));
            printed++;
        }
    }
    return printed;
}
