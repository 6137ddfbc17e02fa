#include "cluster/node.h"

#include "base/text.h"
#include "session/json.h"

struct device {
    const struct cluster_reading *first;
    cluster_cover cover;
    struct cluster_amount amount;
    double peak_w;
    bool is_partial;
};

typedef JM_ARRAY(struct device) devices;

static struct device *find_device(devices *list, const struct cluster_reading *reading) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->at[i].first->id, reading->id) == 0) {
            return &list->at[i];
        }
    }
    return jm_array_push(list, (struct device){.first = reading}) ? jm_array_last(list) : NULL;
}

static bool add_part(devices *list, const struct cluster_part *part, struct cluster_totals *node,
                     struct cluster_totals *job) {
    for (size_t i = 0; i < part->readings.count; i++) {
        const struct cluster_reading *reading = &part->readings.at[i];
        struct device *device = find_device(list, reading);
        if (device == NULL) {
            return false;
        }
        const struct cluster_amount amount = cluster_uncovered(&device->cover, reading);
        cluster_amount_add(&device->amount, amount);
        cluster_totals_add(node, part, reading, amount);
        cluster_totals_add(job, part, reading, amount);
        device->peak_w = reading->is_estimate || isnan(reading->peak_w) || isnan(device->peak_w)
                             ? device->peak_w + reading->peak_w
                             : fmax(device->peak_w, reading->peak_w);
        device->is_partial |= report_is_true(reading->meter, "partial");
        if (!cluster_cover_add(&device->cover, reading->from_s, reading->duration_s)) {
            return false;
        }
    }
    return true;
}

static void list_device(json_t *merged, const char *host, const struct device *device) {
    const struct cluster_reading *first = device->first;
    json_t *joules = json_object_get(merged, "devices");
    char name[768];
    jm_format_text(name, sizeof name, "%.255s/%.255s", host, first->name);
    /* Ranks that a cgroup confines to a card each all call theirs GPU 0. */
    if (json_object_get(joules, jm_repair_utf8(name)) != NULL) {
        jm_format_text(name, sizeof name, "%.255s/%.255s (%.200s)", host, first->name, first->id);
    }
    cluster_set_figure(joules, jm_repair_utf8(name), device->amount.energy_j);
    json_t *meter =
        json_pack("{ss ss ss ss so sb sO?}",                                                  //
                  "id", first->id, "name", name, "host", host, "kind", first->kind, "method", //
                  jm_json_text_or_null(first->is_estimate ? "estimate" : report_text(first->meter, "method")),
                  "partial", device->is_partial, "gpu", json_object_get(first->meter, "gpu"));
    json_object_set_new(meter, "covers", json_string(first->covers));
    cluster_set_amount(meter, device->amount);
    cluster_set_figure(meter, "peak_w", device->peak_w);
    json_array_append_new(json_object_get(merged, "meters"), meter);
}

/* Known only if every part saw every device. Else the devices' peaks are added, as if they had coincided. */
static void set_peak(json_t *node, const struct cluster_part *parts, size_t count, const devices *list) {
    double highest_w = 0, devices_w = 0, parts_w = 0;
    bool is_known = true;
    for (size_t i = 0; i < count; i++) {
        highest_w = fmax(highest_w, report_number(parts[i].whole, "peak_w"));
        parts_w += parts[i].readings.count > 0 ? report_number(parts[i].whole, "peak_w") : 0;
        is_known &= parts[i].readings.count == list->count;
    }
    for (size_t i = 0; i < list->count; i++) {
        devices_w += list->at[i].peak_w;
        is_known &= count == 1 || !list->at[i].first->is_estimate;
    }
    const double peak_w = fmax(is_known ? highest_w : fmin(devices_w, parts_w), report_number(node, "avg_w"));
    cluster_set_figure(node, "peak_w", isnan(parts_w) || list->count == 0 ? NAN : peak_w);
    json_object_set_new(node, "peak_is_bound",
                        json_boolean(!is_known && !isnan(report_number(node, "peak_w"))));
}

static bool includes(const struct cluster_reading *outer, const struct cluster_reading *inner) {
    return strcmp(inner->covers, "device") == 0 &&
           (strcmp(outer->covers, "machine") == 0 ||
            (strcmp(outer->covers, "gpu_and_cpu") == 0 && strcmp(inner->kind, "cpu") == 0));
}

/* One session never counts both, but ranks with different flags or cards can. */
static void warn_of_nested_meters(json_t *merged, const char *host, const devices *list) {
    for (size_t i = 0; i < list->count; i++) {
        for (size_t k = 0; k < list->count; k++) {
            if (includes(list->at[i].first, list->at[k].first)) {
                cluster_warn(merged, "meters_overlap",
                             "%s: %s includes %s, and both are counted, so the total is too high; give all "
                             "ranks the same --devices.",
                             host, list->at[i].first->name, list->at[k].first->name);
                return;
            }
        }
    }
}

double cluster_set_stretch(json_t *result, const struct cluster_part *parts, size_t count) {
    cluster_cover cover = {0};
    bool is_stored = count > 0;
    for (size_t i = 0; is_stored && i < count; i++) {
        is_stored = cluster_cover_add(&cover, parts[i].from_s, parts[i].duration_s);
    }
    double between_s = NAN;
    if (is_stored) {
        const double covered_s = cluster_cover_seconds(&cover);
        cluster_set_figure(result, "started_at", cover.at[0].from_s);
        /* Unix times hold no more than microseconds. */
        cluster_set_figure(result, "duration_s", round(covered_s * 1e6) / 1e6);
        between_s = cover.count > 1 ? jm_array_last(&cover)->to_s - cover.at[0].from_s - covered_s : 0;
    }
    jm_array_free(&cover);
    return between_s;
}

bool cluster_merge_node(const struct cluster_part *parts, size_t count, json_t *merged,
                        struct cluster_totals *job) {
    devices list = {0};
    struct cluster_totals totals = {0};
    json_t *node = json_pack("{ss sI}", "host", parts->host, "results", (json_int_t)count);
    bool is_merged = !isnan(cluster_set_stretch(node, parts, count)), is_partial = false;
    for (size_t i = 0; is_merged && i < count; i++) {
        is_merged = add_part(&list, &parts[i], &totals, job);
        is_partial |= report_is_true(parts[i].result, "partial") || parts[i].readings.count == 0;
    }
    cluster_totals_store(&totals, node);
    warn_of_nested_meters(merged, parts->host, &list);
    set_peak(node, parts, count, &list);
    json_object_set_new(node, "partial", json_boolean(is_partial));
    for (size_t i = 0; i < list.count; i++) {
        list_device(merged, parts->host, &list.at[i]);
        jm_array_free(&list.at[i].cover);
    }
    jm_array_free(&list);
    return json_array_append_new(json_object_get(merged, "nodes"), node) == 0 && is_merged;
}
