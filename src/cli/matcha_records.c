#include "cli/matcha_records.h"

#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "platform/clock.h"
#include "report/fields.h"
#include "report/figure.h"
#include "report/summary.h"

json_t *matcha_text(const char *bytes, size_t length) {
    char *text = strndup(bytes, length);
    if (text == NULL) {
        return NULL;
    }
    jm_repair_utf8(text);
    json_t *string = json_string(text);
    free(text);
    return string;
}

/* Takes over `fields`. */
static json_t *record(const struct matcha_run *run, const char *type, int64_t unix_ns, json_t *fields) {
    const time_t seconds = (time_t)(unix_ns / JM_S);
    struct tm parts;
    char stamp[48] = "";
    const size_t length = strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(stamp + length, sizeof stamp - length, ".%03dZ", (int)(unix_ns % JM_S / JM_MS));
    json_t *whole =
        json_pack("{ss ss so}", "type", type, "ts", stamp, "run_id", matcha_text(run->id, strlen(run->id)));
    if (json_object_update(whole, fields) != 0) {
        json_decref(whole);
        whole = NULL;
    }
    json_decref(fields);
    return whole;
}

static int64_t unix_now_ns(void) {
    return jm_now_ns() + jm_unix_offset_ns();
}

static const char *energy_source(const json_t *meters) {
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        if (!report_is_false(meter, "counted") && strstr(report_text(meter, "method"), "counter") == NULL) {
            return "polled";
        }
    }
    return "counter";
}

static const json_t *meter_named(const struct matcha_run *run, const char *name) {
    const json_t *meters = json_object_get(run->status, "meters");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        if (report_text_is(json_array_get(meters, i), "name", name)) {
            return json_array_get(meters, i);
        }
    }
    return NULL;
}

json_t *matcha_start_record(const struct matcha_run *run) {
    const json_t *meters = json_object_get(run->status, "meters");
    json_t *gpus = json_array();
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        if (report_is_false(meter, "counted")) {
            continue;
        }
        json_array_append_new(gpus, json_pack("{sO? ss ss}", "idx", json_object_get(meter, "index"), "uuid",
                                              report_text(meter, "id"), "name",
                                              report_gpu_model(report_text(meter, "name"))));
    }
    json_t *command = json_array();
    for (char **word = run->command; *word != NULL; word++) {
        json_array_append_new(command, matcha_text(*word, strlen(*word)));
    }
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return record(run, "session_start", unix_now_ns(),
                  json_pack("{ss so sO? sI ss so so sO}", "matcha_version", "joulemark " JOULEMARK_VERSION,
                            "hostname", matcha_text(host, strlen(host)), "driver_version",
                            json_object_get(json_array_get(meters, 0), "driver"), "interval_ms",
                            (json_int_t)run->interval_ms, "energy_source", energy_source(meters), "gpus",
                            gpus, "cmd", command, "labels", run->labels));
}

static json_t *gpu_entry(const struct matcha_run *run, const char *name, double energy_j, double duration_s,
                         double peak_w) {

    return json_pack("{sO? so? so? so?}", "idx", json_object_get(meter_named(run, name), "index"), "energy_j",
                     json_real(energy_j), "avg_power_w", json_real(energy_j / duration_s), "peak_power_w",
                     isnan(energy_j) ? NULL : json_real(fmax(peak_w, energy_j / duration_s)));
}

json_t *matcha_step_record(const struct matcha_run *run, const struct wrap_row *row) {
    const struct wrap_figures *figures = row->figures;
    const double duration_s = figures->duration_s * row->share;
    const double peak_w = fmax(figures->peak_w, wrap_average_w(figures));
    json_t *gpus = json_array();
    for (size_t i = 0; i < row->devices->count; i++) {
        json_array_append_new(gpus, gpu_entry(run, row->devices->names[i], figures->device_j[i] * row->share,
                                              duration_s, figures->device_peak_w[i]));
    }
    return record(run, "step", row->ended_at_ns,
                  json_pack("{sI sI so? so? so? so? so? so}", "step", (json_int_t)row->step, "step_gap",
                            (json_int_t)row->steps, "energy_j", json_real(figures->energy_j * row->share),
                            "energy_per_step_j", json_real(wrap_row_step_j(row)), "duration_s",
                            json_real(duration_s), "avg_power_w", json_real(wrap_average_w(figures)),
                            "peak_power_w", json_real(peak_w), "gpus", gpus));
}

json_t *matcha_end_record(const struct matcha_run *run, const json_t *result, double steps) {
    const double energy_j = report_number(result, "energy_j");
    const double duration_s = report_number(result, "duration_s");
    const double peak_w = report_number(result, "peak_w");
    const json_t *meters = json_object_get(result, "meters");
    json_t *gpus = json_array();
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        json_array_append_new(gpus,
                              gpu_entry(run, report_text(meter, "name"), report_number(meter, "energy_j"),
                                        duration_s, report_number(meter, "peak_w")));
    }
    return record(run, "session_end", unix_now_ns(),
                  json_pack("{so? so? so? so? so? sO? sI so? ss so}", "total_energy_j", json_real(energy_j),
                            "energy_wh", json_real(energy_j / 3600), "duration_s", json_real(duration_s),
                            "avg_power_w", json_real(report_number(result, "avg_w")), "peak_power_w",
                            json_real(peak_w), "total_samples", json_object_get(result, "samples"),
                            "total_steps", (json_int_t)fmin(steps, 1e18), "energy_per_step_j",
                            steps > 0 ? json_real(energy_j / steps) : NULL, "energy_source",
                            energy_source(meters), "gpus", gpus));
}

void matcha_summary_line(FILE *out, const json_t *result) {
    const json_t *meters = json_object_get(result, "meters");
    const double energy_j = report_number(result, "energy_j");
    fputs("matcha_energy gpus:", out);
    if (json_array_size(meters) > 1) {
        fprintf(out, "%zux ", json_array_size(meters));
    }
    fprintf(out, "%s total:%.0fJ (%.2fWh) duration:%.1fs avg_power:%.0fW peak_power:%.0fW samples:%.0f\n",
            report_printable(report_gpu_model(report_text(json_array_get(meters, 0), "name"))).text, energy_j,
            energy_j / 3600, report_number(result, "duration_s"), report_number(result, "avg_w"),
            report_number(result, "peak_w"), report_number(result, "samples"));
}
