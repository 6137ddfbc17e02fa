#include "paper/digest.h"

#include <stdio.h>

#include "base/text.h"
#include "report/fields.h"
#include "report/summary.h"
#include "tracking/run.h"

/* A run's start comes from another clock than its duration. */
#define OVERLAP_SLACK_S 0.05
#define OVERLAP_SLACK_SHARE 1e-3
/* Keeps the mark on an estimate of zero joules. */
#define LEAST_SHARE 1e-9

enum { LATEST_RUNS = 50, MOST_WARNINGS_OF_A_RUN = 1000 };

double digest_share_of(const json_t *result) {
    if (!report_text_is(result, "source", "mixed")) {
        return report_text_is(result, "source", "estimated");
    }
    const json_t *meters = json_object_get(result, "meters");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        if (report_is_estimate(json_array_get(meters, i))) {
            return fmax(report_estimated_share(result), LEAST_SHARE);
        }
    }
    return 1;
}

double digest_group_err_j(const struct digest_group *group) {
    return sqrt(group->variance + group->estimate_err_j * group->estimate_err_j);
}

double digest_group_share(const struct digest_group *group) {
    return group->is_estimate ? fmin(group->estimated_j / group->energy_j, 1) + LEAST_SHARE : 0;
}

/* What one run brings to a group. */
struct entry {
    const char *name, *remark;
    double count, duration_s, energy_j, err_j, share;
};

/* Returns the group's number. */
static size_t enter(struct digest *digest, struct digest_groups *groups, struct entry entry) {
    const bool is_estimate = entry.share > 0;
    json_t **places = &groups->places[is_estimate];
    *places = *places != NULL ? *places : json_object();
    const json_t *place = json_object_get(*places, entry.name);
    const size_t number = place != NULL ? (size_t)json_integer_value(place) : groups->all.count;
    if (place == NULL) {
        const struct digest_group fresh = {.is_estimate = is_estimate, .number = number, .energy_j = NAN};
        if (!jm_array_push(&groups->all, fresh) ||
            (groups->all.at[number].name = strdup(entry.name)) == NULL ||
            json_object_set_new_nocheck(*places, entry.name, json_integer((json_int_t)number)) != 0) {
            digest->is_incomplete = true;
            return 0;
        }
    }
    struct digest_group *group = &groups->all.at[number];
    group->count += entry.count;
    group->duration_s += entry.duration_s;
    if (!isnan(entry.energy_j)) {
        group->energy_j = (isnan(group->energy_j) ? 0 : group->energy_j) + entry.energy_j;
        group->estimated_j += entry.share * entry.energy_j;
        group->variance += is_estimate ? 0 : entry.err_j * entry.err_j;
        group->estimate_err_j += is_estimate ? entry.err_j : 0;
    }
    if (entry.remark != NULL && (group->remark == NULL || strcmp(group->remark, entry.remark) != 0)) {
        free(group->remark);
        group->remark = strdup(entry.remark);
        digest->is_incomplete |= group->remark == NULL;
    }
    return number;
}

static void note(struct digest *digest, struct digest_groups *groups, const char *name, const char *remark) {
    if (name[0] != '\0') {
        enter(digest, groups, (struct entry){.name = name, .remark = remark, .count = 1});
    }
}

static void add_warnings(struct digest *digest, const json_t *source, const char *phase) {
    const json_t *sentences = json_object_get(source, "warnings"),
                 *codes = json_object_get(source, "warning_codes");
    for (size_t i = 0; i < json_array_size(sentences) && i < MOST_WARNINGS_OF_A_RUN; i++) {
        const char *sentence = report_text_of(json_array_get(sentences, i));
        const char *code = report_text_of(json_array_get(codes, i));
        /* The sentences of one code differ in their figures, so they are gathered by code. A run's second
         * with that code, perhaps about another card, stays apart from its first. */
        size_t earlier = 0;
        for (size_t j = 0; j < i; j++) {
            earlier += json_equal(json_array_get(codes, j), json_array_get(codes, i)) != 0;
        }
        char key[1024], remark[2048];
        jm_format_text(key, sizeof key, "%zu %s %s", earlier, code[0] != '\0' ? code : sentence, phase);
        jm_format_text(remark, sizeof remark, "%s%s%s%s", phase[0] != '\0' ? "Phase " : "", phase,
                       phase[0] != '\0' ? ": " : "", sentence);
        note(digest, &digest->warnings, key, remark);
    }
}

static void add_phases(struct digest *digest, json_t *run) {
    const char *name;
    json_t *phase;
    json_object_foreach(json_object_get(run, "summary"), name, phase) {
        enter(digest, &digest->phases,
              (struct entry){name, NULL, report_number(phase, "count"),
                             report_number(phase, "total_duration_s"), report_number(phase, "total_energy_j"),
                             report_number(phase, "total_energy_err_j"),
                             digest_share_of(json_object_get(phase, "source") != NULL ? phase : run)});
        add_warnings(digest, phase, name);
    }
}

static void add_devices(struct digest *digest, json_t *run, double share) {
    const json_t *meters = json_object_get(run, "meters");
    const double duration_s = report_number(run, "duration_s");
    for (size_t i = 0; i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        enter(digest, &digest->devices,
              (struct entry){report_text(meter, "name"), NULL, 1, duration_s,
                             report_number(meter, "energy_j"), report_number(meter, "energy_err_j"),
                             report_is_estimate(meter) || share == 1});
        note(digest, &digest->methods, report_text(meter, "method"), NULL);
        if (report_text_is(meter, "kind", "gpu")) {
            note(digest, &digest->hardware, report_gpu_model(report_text(meter, "name")), NULL);
        }
    }
    const char *name;
    json_t *energy;
    json_object_foreach(json_array_size(meters) == 0 ? json_object_get(run, "devices") : NULL, name, energy) {
        enter(digest, &digest->devices,
              (struct entry){name, NULL, 1, duration_s, report_number_of(energy), NAN, share});
    }
}

static void add_attribution(struct digest *digest, json_t *run, struct entry whole) {
    json_t *split = json_object_get(run, "attribution_j"), *energy;
    if (json_object_size(split) == 0) {
        whole.name = report_text(run, "attribution");
        enter(digest, &digest->attributions, whole);
    }
    json_object_foreach(split, whole.name, energy) {
        whole.energy_j = report_number_of(energy);
        if (whole.energy_j > 0) {
            enter(digest, &digest->attributions, whole);
        }
    }
}

/* Whether an earlier run was still counting all of a device that this one counts. */
static bool overlaps(struct digest *digest, const json_t *run) {
    const json_t *meters = json_object_get(run, "meters");
    const double start = report_number(run, "started_at"), duration_s = report_number(run, "duration_s");
    const double end = start + duration_s * (1 - OVERLAP_SLACK_SHARE) - OVERLAP_SLACK_S;
    bool found = false;
    digest->busy_until = digest->busy_until != NULL ? digest->busy_until : json_object();
    for (size_t i = 0; i < json_array_size(meters) && json_object_get(run, "attribution_j") == NULL; i++) {
        const json_t *meter = json_array_get(meters, i);
        char key[512];
        jm_format_text(key, sizeof key, "%s %s", report_text(run, "host"), report_text(meter, "id"));
        const double until = report_number(digest->busy_until, key);
        if (!report_is_estimate(meter)) {
            found = found || start < until;
            json_object_set_new_nocheck(digest->busy_until, key, json_real(fmax(until, end)));
        }
    }
    return found;
}

static void add_parts(struct digest *digest, const json_t *run, struct entry whole) {
    const json_t *meters = json_object_get(run, "meters");
    const bool is_split = whole.share > 0 && whole.share < 1;
    double errs[2] = {is_split ? 0 : whole.err_j * whole.err_j, is_split ? 0 : whole.err_j};
    for (size_t i = 0; is_split && i < json_array_size(meters); i++) {
        const json_t *meter = json_array_get(meters, i);
        const double err_j = report_number(meter, "energy_err_j");
        errs[report_is_estimate(meter)] += report_is_estimate(meter) ? err_j : err_j * err_j;
    }
    const double co2_g = report_number(run, "co2_g"), cost = report_number(run, "cost");
    digest->co2_runs += !isnan(co2_g);
    digest->cost_runs += !isnan(cost);
    for (int is_estimate = 0; is_estimate < 2; is_estimate++) {
        struct digest_part *part = &digest->parts[is_estimate];
        const double share = is_estimate ? whole.share : 1 - whole.share;
        if (share > 0) {
            part->runs++;
            part->energy_j += share * whole.energy_j;
            part->err += errs[is_estimate];
            part->co2_g += isnan(co2_g) ? 0 : share * co2_g;
            part->cost += isnan(cost) ? 0 : share * cost;
        }
    }
}

static void add_circumstances(struct digest *digest, const json_t *run) {
    const double start = report_number(run, "started_at"), coverage = report_number(run, "coverage");
    const bool is_first = digest->points.count == 0;
    digest->first_at = is_first ? start : digest->first_at;
    digest->last_at = fmax(digest->last_at, start + report_number(run, "duration_s"));
    digest->least_coverage = fmin(is_first ? NAN : digest->least_coverage, coverage);
    digest->coverage_runs += !isnan(coverage);
    digest->low_coverage_runs += coverage < DIGEST_LEAST_COVERAGE;
    digest->partial_runs += report_is_true(run, "partial");
    digest->failed_runs += json_number_value(json_object_get(run, "exit_code")) != 0;
    /* Ranks overlap, but have already shared out their devices. */
    const bool is_rank = report_number(json_object_get(run, "cluster"), "ranks") > 1;
    const bool was_overlapped = overlaps(digest, run) && !is_rank;
    digest->rank_runs += is_rank;
    digest->overlapping_runs += was_overlapped || jm_run_is_shared(run);
    note(digest, &digest->hosts, report_text(run, "host"), NULL);
    note(digest, &digest->versions, report_text(run, "version"), NULL);
    note(digest, &digest->co2_bases, report_text(run, "co2_basis"), NULL);
    note(digest, &digest->hardware, report_text(json_object_get(run, "hardware"), "cpu_model"), NULL);
    if (!isnan(report_number(run, "pue"))) {
        char pue[32];
        snprintf(pue, sizeof pue, "%g", report_number(run, "pue"));
        note(digest, &digest->pues, pue, NULL);
    }
}

bool digest_add(void *context, json_t *run) {
    struct digest *digest = context;
    const struct entry whole = {.name = report_text(run, "name"),
                                .count = 1,
                                .duration_s = report_number(run, "duration_s"),
                                .energy_j = report_number(run, "energy_j"),
                                .err_j = report_number(run, "energy_err_j"),
                                .share = digest_share_of(run)};
    digest->duration_s += whole.duration_s;
    if (isnan(whole.energy_j)) {
        digest->empty_runs++;
        digest->phases_only_runs += jm_run_is_phases_only(run);
    } else {
        add_parts(digest, run, whole);
    }
    add_circumstances(digest, run);
    add_attribution(digest, run, whole);
    add_devices(digest, run, whole.share);
    add_warnings(digest, run, "");
    add_phases(digest, run);
    const struct digest_point point = {whole.energy_j, whole.err_j, whole.duration_s, whole.share,
                                       enter(digest, &digest->names, whole)};
    digest->latest = digest->latest != NULL ? digest->latest : json_array();
    if (json_array_size(digest->latest) == LATEST_RUNS) {
        json_array_remove(digest->latest, 0);
    }
    digest->is_incomplete |=
        !jm_array_push(&digest->points, point) || json_array_append(digest->latest, run) != 0;
    return !digest->is_incomplete;
}

static int by_energy(const void *first, const void *second) {
    const struct digest_group *a = first, *b = second;
    const double a_j = fmax(a->energy_j, -1), b_j = fmax(b->energy_j, -1);
    return a_j != b_j ? (a_j < b_j) - (a_j > b_j) : (a->number > b->number) - (a->number < b->number);
}

static void sort_groups(struct digest_groups *groups) {
    if (groups->all.count > 0) {
        qsort(groups->all.at, groups->all.count, sizeof *groups->all.at, by_energy);
    }
}

static void free_groups(struct digest_groups *groups) {
    for (size_t i = 0; i < groups->all.count; i++) {
        free(groups->all.at[i].name);
        free(groups->all.at[i].remark);
    }
    jm_array_free(&groups->all);
    json_decref(groups->places[0]);
    json_decref(groups->places[1]);
}

static void for_all_groups(struct digest *digest, void (*act)(struct digest_groups *groups)) {
    struct digest_groups *const all[] = {&digest->names,        &digest->phases,   &digest->devices,
                                         &digest->attributions, &digest->warnings, &digest->hosts,
                                         &digest->hardware,     &digest->versions, &digest->methods,
                                         &digest->co2_bases,    &digest->pues};
    for (size_t i = 0; i < JM_COUNT_OF(all); i++) {
        act(all[i]);
    }
}

void digest_finish(struct digest *digest) {
    for_all_groups(digest, sort_groups);
}

void digest_free(struct digest *digest) {
    for_all_groups(digest, free_groups);
    jm_array_free(&digest->points);
    json_decref(digest->busy_until);
    json_decref(digest->latest);
}
