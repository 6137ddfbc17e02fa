#include "cluster/merge.h"

#include "base/text.h"
#include "cluster/node.h"
#include "session/json.h"

static int order_of(double a, double b) {
    return (a > b) - (a < b);
}

/* So that n2 comes before n10. */
static int order_hosts(const char *a, const char *b) {
    const int by_length = order_of((double)strlen(a), (double)strlen(b));
    return by_length != 0 ? by_length : strcmp(a, b);
}

/* By node. There, whole readings come before those with holes, and long ones first, to be cut least. */
static int order_parts(const void *left, const void *right) {
    const struct cluster_part *a = left, *b = right;
    const int orders[] = {
        order_hosts(a->host, b->host),
        report_is_true(a->result, "partial") - report_is_true(b->result, "partial"),
        order_of(b->duration_s, a->duration_s),
        order_of(a->from_s, b->from_s),
        strcmp(a->origin, b->origin),
    };
    size_t i = 0;
    while (i + 1 < JM_COUNT_OF(orders) && orders[i] == 0) {
        i++;
    }
    return orders[i];
}

static const struct cluster_part *original_of(const struct cluster_part *part,
                                              const struct cluster_part *kept, size_t count) {
    while (count-- > 0 && kept[count].from_s == part->from_s) {
        if (json_equal(kept[count].result, part->result)) {
            return &kept[count];
        }
    }
    return NULL;
}

static void drop_copies(cluster_parts *parts, json_t *merged) {
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++) {
        struct cluster_part *part = &parts->at[i];
        const struct cluster_part *original = original_of(part, parts->at, kept);
        if (original == NULL) {
            parts->at[kept++] = *part;
            continue;
        }
        cluster_warn(merged, "duplicate_result", "%s repeats a result in %s, which is counted once.",
                     part->origin, original->origin);
        jm_array_free(&part->readings);
        json_decref(part->result);
    }
    parts->count = kept;
}

/* Each kind of warning once, with the first node that gave it. Merging answers those about adding up. */
static void carry_warnings(const cluster_parts *parts, json_t *merged) {
    json_t *kinds = json_object();
    for (size_t i = 0; i < parts->count; i++) {
        const struct cluster_part *part = &parts->at[i];
        const json_t *texts = json_object_get(part->result, "warnings");
        const bool has_company = (i > 0 && strcmp(part[-1].host, part->host) == 0) ||
                                 (i + 1 < parts->count && strcmp(part[1].host, part->host) == 0);
        for (size_t k = 0; k < json_array_size(texts); k++) {
            const char *code =
                report_text_of(json_array_get(json_object_get(part->result, "warning_codes"), k));
            const char *text = report_text_of(json_array_get(texts, k));
            if (jm_starts_with(code, "rank_") || (has_company && strcmp(code, "device_shared") == 0)) {
                continue;
            }
            if (json_object_get(kinds, text) == NULL) {
                json_object_set_new(kinds, text, json_pack("{ss s{}}", "code", code, "hosts"));
            }
            json_object_set_new(json_object_get(json_object_get(kinds, text), "hosts"), part->host,
                                json_true());
        }
    }
    for (void *at = json_object_iter(kinds); at != NULL; at = json_object_iter_next(kinds, at)) {
        json_t *kind = json_object_iter_value(at), *hosts = json_object_get(kind, "hosts");
        char others[40] = "";
        if (json_object_size(hosts) > 1) {
            jm_format_text(others, sizeof others, " and %zu more", json_object_size(hosts) - 1);
        }
        cluster_warn(merged, report_text(kind, "code"), "%s%s: %s",
                     json_object_iter_key(json_object_iter(hosts)), others, json_object_iter_key(at));
    }
    json_decref(kinds);
}

/* The value that all parts with one agree on, else null. */
static json_t *agreed(const cluster_parts *parts, const char *key, bool in_cluster) {
    json_t *found = NULL;
    for (size_t i = 0; i < parts->count; i++) {
        json_t *value = json_object_get(in_cluster ? parts->at[i].cluster : parts->at[i].result, key);
        if (value != NULL && !json_is_null(value)) {
            if (found != NULL && !json_equal(found, value)) {
                return json_null();
            }
            found = value;
        }
    }
    return found != NULL ? json_incref(found) : json_null();
}

static void fold_parts(const cluster_parts *parts, json_t *merged) {
    json_t *exit_code = json_null();
    double samples = 0;
    bool is_final = true;
    for (size_t i = 0; i < parts->count; i++) {
        const json_t *result = parts->at[i].result;
        json_t *code = json_object_get(result, "exit_code");
        exit_code = json_is_integer(code) && json_integer_value(exit_code) == 0 ? code : exit_code;
        samples = fmax(samples, report_number(result, "samples"));
        is_final &= !report_is_false(result, "final");
    }
    const bool has_gpu = !isnan(report_number(merged, "gpu_energy_j"));
    const char *without_gpu = report_text_is(merged, "source", "estimated") ? "cpu_time" : "whole_device";
    const bool is_of_machines = json_is_object(json_object_get(merged, "whole_machine"));
    json_object_update_new(
        merged, json_pack("{sI sn sn so so sO ss sb}", "samples", (json_int_t)fmin(samples, 1e18), "units",
                          "energy_per_unit_j", "co2_basis", agreed(parts, "co2_basis", false), "pue",
                          agreed(parts, "pue", false), "exit_code", exit_code, "attribution",
                          is_of_machines ? "whole_machine"
                          : has_gpu      ? "whole_gpu"
                                         : without_gpu,
                          "final", is_final));
}

static void fold_nodes(json_t *merged) {
    const json_t *nodes = json_object_get(merged, "nodes");
    const size_t count = json_array_size(nodes);
    const json_t *first = json_array_get(nodes, 0);
    double peak_w = 0;
    bool is_partial = false;
    for (size_t i = 0; i < count; i++) {
        const json_t *node = json_array_get(nodes, i);
        peak_w += isnan(report_number(node, "energy_j")) ? 0 : report_number(node, "peak_w");
        is_partial |= report_is_true(node, "partial");
    }
    char host[300];
    jm_format_text(host, sizeof host, count > 1 ? "%.255s+%zu" : "%.255s", report_text(first, "host"),
                   count - 1);
    json_object_set_new(merged, "host", jm_json_text(host));
    cluster_set_figure(merged, "peak_w", isnan(report_number(merged, "energy_j")) ? NAN : peak_w);
    const bool is_bound = count > 1 || report_is_true(first, "peak_is_bound");
    json_object_set_new(merged, "peak_is_bound",
                        json_boolean(is_bound && !isnan(report_number(merged, "peak_w"))));
    json_object_set_new(merged, "partial", json_boolean(is_partial));
}

/* Over all cards, as in any result: means of rates, the hottest card and the lowest limit. */
static json_t *health_of(const json_t *meters) {
    static const char *const keys[] = {"clock_mhz",    "clock_pct",     "busy_pct",
                                       "mem_busy_pct", "throttled_pct", "temp_start_c",
                                       "temp_end_c",   "temp_max_c",    "power_limit_w"};
    json_t *health = json_object(), *reasons = json_object(), *list = json_array();
    bool has_any = false;
    for (size_t k = 0; k < JM_COUNT_OF(keys); k++) {
        double sum = 0, count = 0, least = NAN, most = NAN;
        for (size_t i = 0; i < json_array_size(meters); i++) {
            const double value = report_number(json_object_get(json_array_get(meters, i), "gpu"), keys[k]);
            sum += isnan(value) ? 0 : value;
            count += !isnan(value);
            least = fmin(least, value);
            most = fmax(most, value);
        }
        has_any |= count > 0;
        cluster_set_figure(health, keys[k],
                           jm_starts_with(keys[k], "temp")    ? most
                           : jm_starts_with(keys[k], "power") ? least
                                                              : round(sum / count * 100) / 100);
    }
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *own =
            json_object_get(json_object_get(json_array_get(meters, i), "gpu"), "throttle_reasons");
        for (size_t k = 0; k < json_array_size(own); k++) {
            json_object_set(reasons, report_text_of(json_array_get(own, k)), json_array_get(own, k));
        }
    }
    for (void *at = json_object_iter(reasons); at != NULL; at = json_object_iter_next(reasons, at)) {
        json_array_append(list, json_object_iter_value(at));
    }
    json_object_set_new(health, "throttle_reasons", list);
    json_decref(reasons);
    if (!has_any) {
        json_decref(health);
    }
    return has_any ? health : json_null();
}

/* Containers on one machine have host names of their own. Slurm's names for nodes can be trusted. */
static void warn_of_twin_cards(json_t *merged) {
    const json_t *meters = json_object_get(merged, "meters");
    json_t *hosts = json_object();
    for (size_t i = 0; *report_text(merged, "job") == '\0' && i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const char *id = report_text(meter, "id");
        if (jm_starts_with(id, "GPU-") && json_object_get(hosts, id) != NULL) {
            cluster_warn(merged, "card_on_two_nodes",
                         "%s is on both %s and %s, and is counted for each; if those are containers on one "
                         "machine, give them one host name.",
                         id, report_text(hosts, id), report_text(meter, "host"));
            break;
        }
        json_object_set(hosts, id, json_object_get(meter, "host"));
    }
    json_decref(hosts);
}

json_t *cluster_merge(cluster_parts *parts) {
    qsort(parts->at, parts->count, sizeof *parts->at, order_parts);
    json_t *merged = json_pack("{si ss sn so s[] s[] s[] s{} s[] s[] s[]}", "schema", 1, "name",
                               report_text(parts->at[0].result, "name"), "host", "job",
                               agreed(parts, "job", true), "nodes", "missing_nodes", "missing_ranks",
                               "devices", "meters", "warnings", "warning_codes");
    drop_copies(parts, merged);
    const double between_s = cluster_set_stretch(merged, parts->at, parts->count);
    struct cluster_totals totals = {0};
    bool is_merged = merged != NULL && !isnan(between_s);
    for (size_t first = 0, end = 0; is_merged && first < parts->count; first = end) {
        while (end < parts->count && strcmp(parts->at[end].host, parts->at[first].host) == 0) {
            end++;
        }
        is_merged = cluster_merge_node(&parts->at[first], end - first, merged, &totals);
    }
    if (!is_merged) {
        json_decref(merged);
        return NULL;
    }
    cluster_totals_store(&totals, merged);
    cluster_set_figure(merged, "between_s", between_s);
    fold_nodes(merged);
    fold_parts(parts, merged);
    json_object_set_new(merged, "gpu", health_of(json_object_get(merged, "meters")));
    carry_warnings(parts, merged);
    warn_of_twin_cards(merged);
    if (between_s > 0 && *report_text(merged, "job") == '\0') {
        cluster_warn(merged, "runs_apart",
                     "These did not all run at once, and name no job; all are counted, and the time between "
                     "them is not.");
    }
    return merged;
}

json_t *cluster_device_name(const json_t *meter) {
    const char *name = report_text(meter, "name"), *slash = strchr(name, '/');
    char plain[768], id[256];
    jm_copy_text(plain, sizeof plain, slash != NULL ? slash + 1 : name);
    jm_format_text(id, sizeof id, " (%.200s)", report_text(meter, "id"));
    char *added = strstr(plain, id);
    if (added != NULL) {
        *added = '\0';
    }
    return jm_json_text(plain);
}
