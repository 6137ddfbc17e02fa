#include "cluster/totals.h"

#include <stdarg.h>
#include <stdio.h>

#include "session/json.h"
#include "session/warnings.h"

void cluster_totals_add(struct cluster_totals *totals, const struct cluster_part *part,
                        const struct cluster_reading *reading, struct cluster_amount amount) {
    const bool is_gpu = strcmp(reading->kind, "gpu") == 0;
    const double whole_j = report_number(part->whole, "energy_j");
    const double share = whole_j > 0 ? amount.energy_j / whole_j : 0;
    cluster_amount_add(&totals->all, amount);
    totals->readings++;
    totals->machine_readings += strcmp(reading->covers, "machine") == 0;
    const bool holds_both = strcmp(reading->kind, "other") == 0 && strcmp(reading->covers, "device") != 0;
    if (!holds_both) {
        *(is_gpu ? &totals->gpu_j : &totals->cpu_j) += amount.energy_j;
        *(is_gpu ? &totals->has_gpu : &totals->has_cpu) = true;
    }
    *(reading->is_estimate ? &totals->has_estimated : &totals->has_measured) = true;
    totals->co2_g += share * report_number(part->whole, "co2_g");
    totals->cost += share * report_number(part->whole, "cost");
}

void cluster_set_figure(json_t *object, const char *key, double figure) {
    json_object_set_new(object, key, jm_json_number(figure));
}

void cluster_set_amount(json_t *object, struct cluster_amount amount) {
    cluster_set_figure(object, "energy_j", amount.energy_j);
    cluster_set_figure(object, "energy_err_j", cluster_amount_err_j(amount));
}

void cluster_totals_store(const struct cluster_totals *totals, json_t *result) {
    const bool has_any = totals->readings > 0;
    cluster_set_amount(result, has_any ? totals->all : (struct cluster_amount){NAN, NAN, NAN});
    cluster_set_figure(result, "avg_w",
                       report_number(result, "energy_j") / report_number(result, "duration_s"));
    cluster_set_figure(result, "gpu_energy_j", totals->has_gpu ? totals->gpu_j : NAN);
    cluster_set_figure(result, "cpu_energy_j", totals->has_cpu ? totals->cpu_j : NAN);
    cluster_set_figure(result, "co2_g", has_any ? totals->co2_g : NAN);
    cluster_set_figure(result, "cost", has_any ? totals->cost : NAN);
    json_t *machine = json_null();
    if (has_any && totals->machine_readings == totals->readings) {
        machine = json_pack("{sb}", "counted", true);
        cluster_set_amount(machine, totals->all);
    }
    json_object_set_new(result, "whole_machine", machine);
    json_object_set_new(result, "source",
                        json_string(jm_source_word(totals->has_measured, totals->has_estimated)));
}

void cluster_warn(json_t *result, const char *code, const char *format, ...) {
    char text[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    va_end(arguments);
    json_array_append_new(json_object_get(result, "warnings"), jm_json_text(text));
    json_array_append_new(json_object_get(result, "warning_codes"), json_string(code));
}

void cluster_drop_warning(json_t *result, const char *code) {
    json_t *codes = json_object_get(result, "warning_codes");
    for (size_t i = json_array_size(codes); i-- > 0;) {
        if (strcmp(report_text_of(json_array_get(codes, i)), code) == 0) {
            json_array_remove(codes, i);
            json_array_remove(json_object_get(result, "warnings"), i);
        }
    }
}
