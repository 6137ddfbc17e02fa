#include "report/live.h"

#include "base/array.h"
#include "report/fields.h"
#include "report/figure.h"

/* Every healthy meter is read more often than this. */
#define STALE_AFTER_S 1.5
#define BAR_WIDTH 10
#define POWER_WIDTH 9

static const struct {
    const char *key, *heading, *field, *unit;
    int width;
} columns[] = {
    {"power_limit_w", "LIMIT", "limit", "W", 7},
    {"busy_pct", "BUSY", "busy", "%", 6},
    {"clock_mhz", "CLOCK", "clock", "MHz", 9},
    {"temp_c", "TEMP", "temp", "C", 5},
};

struct total {
    double power_w; /* of the fresh readings; NAN without one */
    size_t devices;
    bool partial;
};

static bool is_stale(const json_t *meter) {
    return report_number(meter, "age_s") > STALE_AFTER_S;
}

static struct total total_of(const json_t *meters) {
    struct total total = {.power_w = NAN};
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const double power_w = report_number(meter, "power_w");
        if (!report_is_true(meter, "counted")) {
            continue;
        }
        total.devices++;
        if (isnan(power_w) || is_stale(meter)) {
            total.partial = true;
        } else {
            total.power_w = power_w + (isnan(total.power_w) ? 0 : total.power_w);
        }
    }
    return total;
}

/* False if the card is not throttled. */
static bool print_reasons(FILE *out, const char *lead, const json_t *meter) {
    const json_t *reasons = json_object_get(json_object_get(meter, "health"), "throttle_reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        fprintf(out, "%s%s", i == 0 ? lead : ",", report_text_of(json_array_get(reasons, i)));
    }
    return json_array_size(reasons) > 0;
}

static void print_cell(FILE *out, int width, double value, int decimals, const char *unit) {
    struct report_figure cell = {"-"};
    if (!isnan(value)) {
        snprintf(cell.text, sizeof cell.text, "%.*f %s", decimals, value, unit);
    }
    fprintf(out, " %*s", width, cell.text);
}

static void print_bar(FILE *out, double share) {
    const int filled = (int)lround(fmin(fmax(share, 0), 1) * BAR_WIDTH);
    fprintf(out, "  [%.*s%*s]", filled, "##########", BAR_WIDTH - filled, "");
}

static void print_row(FILE *out, const json_t *meter, size_t name_width) {
    const struct report_line name = report_printable(report_text(meter, "name"));
    const json_t *health = json_object_get(meter, "health");
    const double power_w = report_number(meter, "power_w");
    fprintf(out, "%s%*s", name.text, (int)(name_width - report_width(name.text)), "");
    print_cell(out, POWER_WIDTH, power_w, 1, "W");
    if (is_stale(meter)) {
        fprintf(out, "  stale: last read %.0f s ago", report_number(meter, "age_s"));
    } else if (json_is_object(health)) {
        for (size_t i = 0; i < JM_COUNT_OF(columns); i++) {
            print_cell(out, columns[i].width, report_number(health, columns[i].key), 0, columns[i].unit);
        }
        const double share = power_w / report_number(health, "power_limit_w");
        if (!print_reasons(out, "  throttled: ", meter) && isfinite(share)) {
            print_bar(out, share);
        }
    }
    if (report_text_is(meter, "covers", "machine")) {
        fputs("  whole machine", out);
    } else if (report_text_is(meter, "covers", "gpu_and_cpu")) {
        fputs("  includes the CPU", out);
    }
    fputs(report_is_true(meter, "counted") ? "\n" : "  not in the total\n", out);
}

void report_live_table(FILE *out, const json_t *status) {
    const json_t *meters = json_object_get(status, "meters");
    size_t name_width = strlen("DEVICE");
    bool any_gpu = false;
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const size_t width = report_width(report_printable(report_text(meter, "name")).text);
        name_width = width > name_width ? width : name_width;
        any_gpu = any_gpu || report_text_is(meter, "kind", "gpu");
    }
    fprintf(out, "%-*s %*s", (int)name_width, "DEVICE", POWER_WIDTH, "POWER");
    for (size_t i = 0; any_gpu && i < JM_COUNT_OF(columns); i++) {
        fprintf(out, " %*s", columns[i].width, columns[i].heading);
    }
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(meters); i++) {
        print_row(out, json_array_get(meters, i), name_width);
    }
    const struct total total = total_of(meters);
    if (total.devices > 1) {
        fprintf(out, "%-*s", (int)name_width, "Total");
        print_cell(out, POWER_WIDTH, total.power_w, 1, "W");
        fputs(total.partial ? "  partial\n" : "\n", out);
    }
}

static void start_line(FILE *out, const char *stamp, const char *name, double power_w) {
    fprintf(out, "%s %s power:%s%s", stamp, report_printable(name).text, report_figure(power_w, 1).text,
            isnan(power_w) ? "" : "W");
}

static void print_health_fields(FILE *out, const json_t *meter) {
    for (size_t i = 0; i < JM_COUNT_OF(columns); i++) {
        const double value = report_number(json_object_get(meter, "health"), columns[i].key);
        if (!isnan(value)) {
            fprintf(out, " %s:%.0f%s", columns[i].field, value, columns[i].unit);
        }
    }
    print_reasons(out, " throttled:", meter);
}

void report_live_lines(FILE *out, const json_t *status, const char *stamp) {
    const json_t *meters = json_object_get(status, "meters");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        start_line(out, stamp, report_text(meter, "name"), report_number(meter, "power_w"));
        if (is_stale(meter)) {
            fprintf(out, " stale:%.1fs", report_number(meter, "age_s"));
        } else {
            print_health_fields(out, meter);
        }
        if (report_text_is(meter, "covers", "machine") || report_text_is(meter, "covers", "gpu_and_cpu")) {
            fprintf(out, " covers:%s", report_text(meter, "covers"));
        }
        fputs(report_is_true(meter, "counted") ? "\n" : " counted:no\n", out);
    }
    const struct total total = total_of(meters);
    if (total.devices > 1) {
        start_line(out, stamp, "Total", total.power_w);
        fputs(total.partial ? " partial:yes\n" : "\n", out);
    }
}
