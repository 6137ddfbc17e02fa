#include "report/summary.h"

#include "base/text.h"
#include "report/fields.h"
#include "report/figure.h"

const char *report_gpu_model(const char *device_name) {
    if (!jm_starts_with(device_name, "GPU ")) {
        return device_name;
    }
    const char *index = device_name + strlen("GPU ");
    const size_t digits = strspn(index, "0123456789");
    return digits > 0 && index[digits] == ' ' ? index + digits + 1 : device_name;
}

static double estimated_j(const json_t *result) {
    const json_t *meters = json_object_get(result, "meters");
    double sum_j = 0;
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        sum_j += report_is_estimate(meter) ? report_number(meter, "energy_j") : 0;
    }
    return sum_j;
}

static double share_of(double part_j, double whole_j) {
    return part_j > 0 && whole_j > 0 ? fmin(part_j / whole_j, 1) : 0;
}

double report_estimated_share(const json_t *result) {
    if (report_text_is(result, "source", "estimated")) {
        return 1;
    }
    return share_of(estimated_j(result), report_number(result, "energy_j"));
}

/* NULL for a meter that is no GPU. */
static const char *model_at(const json_t *meters, size_t index) {
    const json_t *meter = json_array_get(meters, index);
    return report_text_is(meter, "kind", "gpu") ? report_gpu_model(report_text(meter, "name")) : NULL;
}

/* Among the first `count` meters; a NULL model stands for any. */
static size_t cards_among(const json_t *meters, size_t count, const char *model) {
    size_t cards = 0;
    for (size_t i = 0; i < count; i++) {
        const char *other = model_at(meters, i);
        cards += other != NULL && (model == NULL || strcmp(other, model) == 0);
    }
    return cards;
}

/* The model must be there. */
static size_t first_card_of(const json_t *meters, const char *model) {
    size_t index = 0;
    for (const char *other = NULL; (other = model_at(meters, index)) == NULL || strcmp(other, model) != 0;) {
        index++;
    }
    return index;
}

/* "none", "NAME", "8x NAME" or "2x NAME + 1x OTHER". */
static void print_gpus(FILE *out, const json_t *meters) {
    const size_t count = json_array_size(meters), cards = cards_among(meters, count, NULL);
    fputs(cards == 0 ? " gpus:none" : " gpus:", out);
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        const char *model = model_at(meters, i);
        if (model == NULL || first_card_of(meters, model) < i) {
            continue;
        }
        if (cards > 1) {
            fprintf(out, "%s%zux ", separator, cards_among(meters, count, model));
        }
        fputs(report_printable(model).text, out);
        separator = " + ";
    }
}

static void print_field(FILE *out, const char *name, struct report_figure figure, const char *unit) {
    fprintf(out, " %s:%s%s", name, figure.text, strcmp(figure.text, "n/a") == 0 ? "" : unit);
}

static void print_parts(FILE *out, const json_t *result) {
    const double gpu_j = report_number(result, "gpu_energy_j");
    const double estimate_j = estimated_j(result);
    double cpu_j = report_number(result, "cpu_energy_j");
    if (isnan(cpu_j) && report_text_is(result, "source", "mixed")) {
        cpu_j = estimate_j;
    }
    if (!isnan(gpu_j) && !isnan(cpu_j)) {
        print_field(out, "gpu", report_figure(gpu_j, 0), "J");
        print_field(out, "cpu", report_estimate(cpu_j, 0, share_of(estimate_j, cpu_j)), "J");
    }
}

/* As the total itself, or apart from it. */
static void print_machine(FILE *out, const json_t *result) {
    const json_t *machine = json_object_get(result, "whole_machine");
    if (report_is_true(machine, "counted")) {
        fputs(" covers:whole_machine", out);
    } else if (json_is_object(machine)) {
        print_field(out, "whole_machine", report_figure(report_number(machine, "energy_j"), 0), "J");
        print_field(out, "whole_machine_err", report_margin(report_number(machine, "energy_err_j")), "J");
    }
}

static void print_extras(FILE *out, const json_t *result, double share) {
    static const struct {
        const char *key, *name, *unit;
        int decimals;
    } extras[] = {
        {"energy_per_unit_j", "per_unit", "J", 0},
        {"co2_g", "co2", "g", 0},
        {"cost", "cost", "", 2},
    };
    for (size_t i = 0; i < sizeof extras / sizeof extras[0]; i++) {
        const double value = report_number(result, extras[i].key);
        if (!isnan(value)) {
            print_field(out, extras[i].name, report_estimate(value, extras[i].decimals, share),
                        extras[i].unit);
        }
    }
}

void report_summary_line(FILE *out, const json_t *result) {
    const double energy_j = report_number(result, "energy_j");
    const double share = report_estimated_share(result);
    fputs("joulemark_energy", out);
    print_gpus(out, json_object_get(result, "meters"));
    print_field(out, "total", report_estimate(energy_j, 0, share), "J");
    if (!isnan(energy_j)) {
        fprintf(out, " (%sWh)", report_estimate(energy_j / 3600, 2, share).text);
    }
    print_field(out, "duration", report_figure(report_number(result, "duration_s"), 1), "s");
    print_field(out, "avg_power", report_estimate(report_number(result, "avg_w"), 0, share), "W");
    print_field(out, "peak_power", report_estimate(report_number(result, "peak_w"), 0, share), "W");
    fprintf(out, " samples:%.0f", json_number_value(json_object_get(result, "samples")));
    print_field(out, "err", report_margin(report_number(result, "energy_err_j")), "J");
    fprintf(out, " source:%s", report_text(result, "source"));
    print_parts(out, result);
    print_machine(out, result);
    if (report_is_true(result, "partial")) {
        fputs(" partial:yes", out);
    }
    print_extras(out, result, share);
    fputc('\n', out);
}
