#include "cluster/share.h"

#include "cluster/totals.h"

static json_t *whole_of(const json_t *result, const json_t *trace) {
    static const char *const keys[] = {"energy_j", "energy_err_j", "peak_w", "co2_g", "cost", "meters"};
    json_t *whole = json_object();
    for (size_t i = 0; i < JM_COUNT_OF(keys); i++) {
        json_object_set_new(whole, keys[i], json_deep_copy(json_object_get(result, keys[i])));
    }
    const json_t *meters = json_object_get(whole, "meters"), *all_series = json_object_get(trace, "series");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        json_t *meter = json_array_get(meters, i);
        for (size_t k = 0; !report_is_estimate(meter) && k < json_array_size(all_series); k++) {
            const json_t *series = json_array_get(all_series, k);
            if (report_text_is(series, "name", report_text(meter, "name"))) {
                json_object_set_new(meter, "shape",
                                    cluster_shape(trace, series, report_number(result, "started_at"),
                                                  report_number(result, "duration_s")));
            }
        }
    }
    return whole;
}

void cluster_describe(json_t *result, const struct cluster_launch *launch, const json_t *trace) {
    json_t *cluster = cluster_launch_json(launch);
    cluster_set_figure(cluster, "counted_elsewhere_j", 0);
    if (trace != NULL) {
        json_object_set_new(cluster, "whole", whole_of(result, trace));
    }
    json_object_set_new(result, "cluster", cluster);
}

static bool cover_by_others(const cluster_parts *parts, const char *id, cluster_cover *cover) {
    const struct cluster_part *own = jm_array_last(parts);
    for (const struct cluster_part *part = parts->at; part < own; part++) {
        /* A rank that measures twice, one run around another, wants both figures. */
        if (report_number(part->cluster, "rank") == report_number(own->cluster, "rank")) {
            continue;
        }
        for (size_t i = 0; i < part->readings.count; i++) {
            if (strcmp(part->readings.at[i].id, id) == 0 &&
                !cluster_cover_add(cover, part->from_s, part->duration_s)) {
                return false;
            }
        }
    }
    return true;
}

static void store_share(const struct cluster_part *own, const struct cluster_amount *amounts) {
    struct cluster_totals totals = {0};
    double elsewhere_j = 0;
    for (size_t i = 0; i < own->readings.count; i++) {
        const struct cluster_reading *reading = &own->readings.at[i];
        elsewhere_j += reading->energy_j - amounts[i].energy_j;
        cluster_totals_add(&totals, own, reading, amounts[i]);
        cluster_set_amount(json_array_get(json_object_get(own->result, "meters"), i), amounts[i]);
        cluster_set_figure(json_object_get(own->result, "devices"), reading->name, amounts[i].energy_j);
    }
    if (elsewhere_j > 0) {
        cluster_totals_store(&totals, own->result);
        cluster_set_figure(own->result, "energy_per_unit_j", NAN);
        cluster_set_figure(json_object_get(own->result, "cluster"), "counted_elsewhere_j", elsewhere_j);
        cluster_warn(own->result, "rank_share",
                     "This is only a share: it leaves out what other ranks have counted on the same devices. "
                     "Add up the ranks' totals, or use --out and joulemark merge.");
    }
}

bool cluster_share(const cluster_parts *parts) {
    const struct cluster_part *own = jm_array_last(parts);
    struct cluster_amount *amounts = calloc(own->readings.count + 1, sizeof *amounts);
    bool is_known = amounts != NULL;
    for (size_t i = 0; is_known && i < own->readings.count; i++) {
        cluster_cover cover = {0};
        is_known = cover_by_others(parts, own->readings.at[i].id, &cover);
        amounts[i] = cluster_uncovered(&cover, &own->readings.at[i]);
        jm_array_free(&cover);
    }
    if (is_known) {
        store_share(own, amounts);
    }
    free(amounts);
    return is_known;
}
