#include "cluster/part.h"

#include "base/text.h"
#include "cluster/launch.h"

#define refuse(...) ((void)jm_fail(JM_INVALID, __VA_ARGS__), false)

/* Far above any real figure, and low enough that no sum or square overflows. */
static const double LARGEST_FIGURE = 1e100;

static bool is_figure(const json_t *value) {
    return report_number_of(value) >= 0 && report_number_of(value) < LARGEST_FIGURE;
}

static bool check_figures(const json_t *object) {
    static const char *const keys[] = {"energy_j", "energy_err_j", "peak_w", "started_at", "duration_s",
                                       "samples",  "co2_g",        "cost",   "rank",       "ranks"};
    for (size_t i = 0; i < JM_COUNT_OF(keys); i++) {
        const json_t *value = json_object_get(object, keys[i]);
        if (value != NULL && !json_is_null(value) && !is_figure(value)) {
            return refuse("%s must be a number of 0 or more", keys[i]);
        }
    }
    return true;
}

static const char *kind_of(const json_t *meter, const char *name) {
    if (*report_text(meter, "kind") != '\0') {
        return report_text(meter, "kind");
    }
    return jm_starts_with(name, "GPU")    ? "gpu"
           : jm_starts_with(name, "CPU")  ? "cpu"
           : jm_starts_with(name, "DRAM") ? "dram"
                                          : "other";
}

static double or_else(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

/* Of `count` readings. Those without figures of their own take them from the whole. */
static bool add_reading(struct cluster_part *part, const json_t *meter, const char *name, double energy_j,
                        size_t count) {
    const char *id = *report_text(meter, "id") != '\0' ? report_text(meter, "id") : name;
    name = *name != '\0' ? name : id;
    if (*id == '\0' || !(energy_j >= 0 && energy_j < LARGEST_FIGURE)) {
        return refuse("each meter needs an id, and an energy_j of 0 or more");
    }
    const json_t *shape = json_object_get(meter, "shape");
    for (size_t i = 0; i < json_array_size(shape); i++) {
        if (!is_figure(json_array_get(shape, i))) {
            return refuse("a shape must hold numbers of 0 or more");
        }
    }
    for (size_t i = 0; i < part->readings.count; i++) {
        if (strcmp(part->readings.at[i].id, id) == 0) {
            return refuse("two meters have the id %.80s", id);
        }
    }
    const struct cluster_reading reading = {
        .id = id,
        .name = name,
        .kind = kind_of(meter, name),
        .covers = *report_text(meter, "covers") != '\0' ? report_text(meter, "covers") : "device",
        .is_estimate = report_is_estimate(meter) || jm_starts_with(id, "estimate:") ||
                       report_text_is(part->result, "source", "estimated"),
        .from_s = part->from_s,
        .duration_s = part->duration_s,
        .energy_j = energy_j,
        .err_j = or_else(report_number(meter, "energy_err_j"),
                         report_number(part->whole, "energy_err_j") / sqrt((double)count)),
        .peak_w = or_else(report_number(meter, "peak_w"), report_number(part->whole, "peak_w")),
        .shape = shape,
        .meter = meter,
    };
    return jm_array_push(&part->readings, reading) || refuse("out of memory");
}

static bool add_readings(struct cluster_part *part) {
    const json_t *meters = json_object_get(part->whole, "meters");
    json_t *devices = json_array_size(meters) == 0 ? json_object_get(part->whole, "devices") : NULL;
    bool is_read = true;
    for (size_t i = 0; is_read && i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        is_read =
            check_figures(meter) && add_reading(part, meter, report_text(meter, "name"),
                                                report_number(meter, "energy_j"), json_array_size(meters));
    }
    for (void *at = json_object_iter(devices); is_read && at != NULL;
         at = json_object_iter_next(devices, at)) {
        is_read = add_reading(part, NULL, json_object_iter_key(at),
                              report_number_of(json_object_iter_value(at)), json_object_size(devices));
    }
    return is_read;
}

static bool check_total(const struct cluster_part *part) {
    const double total_j = or_else(report_number(part->whole, "energy_j"), 0);
    double sum_j = 0;
    bool has_estimate = false;
    for (size_t i = 0; i < part->readings.count; i++) {
        sum_j += part->readings.at[i].energy_j;
        has_estimate |= part->readings.at[i].is_estimate;
    }
    if (report_text_is(part->result, "source", "mixed") && !has_estimate) {
        return refuse("its source is mixed, but no meter has the method estimate");
    }
    return fabs(sum_j - total_j) <= 1e-3 * total_j ||
           refuse("its meters do not add up to energy_j, so it is not known which device used what");
}

static bool check_result(const struct cluster_part *part) {
    const json_t *result = part->result;
    if (report_number(result, "schema") > 1) {
        return refuse("its schema is above 1; a newer joulemark is needed");
    }
    if (json_object_get(result, "missing_nodes") != NULL) {
        return refuse("this is already merged; give the ranks' own files");
    }
    static const char *const needed[] = {"energy_j", "host", "started_at", "duration_s"};
    const bool has[] = {json_object_get(part->whole, "energy_j") != NULL, *part->host != '\0',
                        !isnan(part->from_s), !isnan(part->duration_s)};
    if (!check_figures(result) || !check_figures(part->whole) || !check_figures(part->cluster)) {
        return false;
    }
    for (size_t i = 0; i < JM_COUNT_OF(needed); i++) {
        if (!has[i]) {
            return refuse("no %s here; give files that run --out or wrap --out wrote", needed[i]);
        }
    }
    return !(fmax(report_number(part->cluster, "rank"), report_number(part->cluster, "ranks")) >
             CLUSTER_MOST_RANKS) ||
           refuse("rank and ranks must not be above %d", CLUSTER_MOST_RANKS);
}

static bool add_part(cluster_parts *parts, json_t *result, const char *origin) {
    const json_t *cluster = json_object_get(result, "cluster"), *whole = json_object_get(cluster, "whole");
    struct cluster_part part = {.result = result,
                                .cluster = cluster,
                                .whole = whole != NULL ? whole : result,
                                .origin = origin,
                                .host = report_text(result, "host"),
                                .from_s = report_number(result, "started_at"),
                                .duration_s = report_number(result, "duration_s")};
    if (whole == NULL && report_number(cluster, "counted_elsewhere_j") > 0) {
        return refuse("this is a rank's share without cluster.whole; give the file as --out wrote it");
    }
    if (!check_result(&part) || !add_readings(&part) || !check_total(&part) ||
        !(jm_array_push(parts, part) || refuse("out of memory"))) {
        jm_array_free(&part.readings);
        return false;
    }
    json_incref(result);
    return true;
}

bool cluster_parts_add(cluster_parts *parts, json_t *result, const char *origin) {
    const json_t *inner = json_object_get(result, "parts");
    for (size_t i = 0; i < json_array_size(inner); i++) {
        if (!add_part(parts, json_array_get(inner, i), origin)) {
            return false;
        }
    }
    return json_array_size(inner) > 0 || add_part(parts, result, origin);
}

void cluster_parts_free(cluster_parts *parts) {
    for (size_t i = 0; i < parts->count; i++) {
        jm_array_free(&parts->at[i].readings);
        json_decref(parts->at[i].result);
    }
    jm_array_free(parts);
}
