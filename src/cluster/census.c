#include "cluster/census.h"

#include "base/text.h"
#include "cluster/hostlist.h"
#include "cluster/totals.h"

/* So many go into a sentence, and into missing_ranks. */
enum { MOST_NAMED = 12, MOST_LISTED = 100000 };

bool cluster_check_one_job(const cluster_parts *parts) {
    const struct cluster_part *first = NULL;
    for (size_t i = 0; i < parts->count; i++) {
        const struct cluster_part *part = &parts->at[i];
        const char *job = report_text(part->cluster, "job");
        first = first == NULL && *job != '\0' ? part : first;
        if (*job != '\0' && !report_text_is(first->cluster, "job", job)) {
            (void)jm_fail(JM_INVALID, "%s is of job %s, but %s is of job %s; merge one job's files at a time",
                          first->origin, report_text(first->cluster, "job"), part->origin, job);
            return false;
        }
    }
    return true;
}

struct listing {
    char text[640];
};

/* The first names or numbers of `count`. */
static struct listing list_some(const json_t *items, size_t count) {
    struct listing list = {""};
    for (size_t i = 0; i < count && i <= MOST_NAMED; i++) {
        const json_t *item = json_array_get(items, i);
        char *end = list.text + strlen(list.text);
        const size_t room = sizeof list.text - (size_t)(end - list.text);
        const char *comma = i > 0 ? ", " : "";
        if (i == MOST_NAMED) {
            jm_format_text(end, room, " and %zu more", count - i);
        } else if (json_is_string(item)) {
            jm_format_text(end, room, "%s%.48s", comma, json_string_value(item));
        } else {
            jm_format_text(end, room, "%s%d", comma, (int)json_integer_value(item));
        }
    }
    return list;
}

/* The parts that one launcher started. */
struct launch {
    const cluster_parts *parts;
    const json_t *members; /* their indices */
    char title[160];       /* " of step 3", or "" */
};

static const struct cluster_part *member_of(const struct launch *launch, size_t index) {
    return &launch->parts->at[json_integer_value(json_array_get(launch->members, index))];
}

static void find_missing_nodes(const struct launch *launch, json_t *merged, json_t *all_missing) {
    const struct cluster_part *first = member_of(launch, 0);
    json_t *expected = json_object(), *missing = json_array();
    if (!cluster_expand_hostlist(report_text(first->cluster, "node_list"), expected)) {
        json_object_clear(expected);
        cluster_warn(merged, "bad_node_list",
                     "The node list '%.80s' of %s cannot be read, so a node may be missing.",
                     report_text(first->cluster, "node_list"), first->origin);
    }
    /* A batch script's list is the job's, which any step may answer for. So is that of a launcher that one
     * step starts on each node. */
    for (size_t i = 0; i < launch->parts->count; i++) {
        const struct cluster_part *part = &launch->parts->at[i];
        const char *step = report_text(first->cluster, "step");
        if (*step == '\0' || report_text_is(part->cluster, "step", step)) {
            json_object_del(expected, part->host);
        }
    }
    for (void *at = json_object_iter(expected); at != NULL; at = json_object_iter_next(expected, at)) {
        if (json_object_get(all_missing, json_object_iter_key(at)) == NULL) {
            json_object_set_new(all_missing, json_object_iter_key(at), json_true());
            json_array_append_new(missing, json_string(json_object_iter_key(at)));
        }
    }
    if (json_array_size(missing) > 0) {
        cluster_warn(merged, "missing_node", "No result%s from node %s, so the total is too low.",
                     launch->title, list_some(missing, json_array_size(missing)).text);
        json_array_extend(json_object_get(merged, "missing_nodes"), missing);
    }
    json_decref(expected);
    json_decref(missing);
}

static void find_missing_ranks(const struct launch *launch, json_t *merged) {
    double expected = 0;
    for (size_t i = 0; i < json_array_size(launch->members); i++) {
        const json_t *cluster = member_of(launch, i)->cluster;
        expected = fmax(expected, fmax(report_number(cluster, "ranks"), report_number(cluster, "rank") + 1));
    }
    const struct cluster_part *repeated = NULL;
    bool *is_present = calloc((size_t)expected + 1, sizeof *is_present);
    for (size_t i = 0; is_present != NULL && i < json_array_size(launch->members); i++) {
        const double rank = report_number(member_of(launch, i)->cluster, "rank");
        if (rank >= 0) {
            repeated = is_present[(size_t)rank] ? member_of(launch, i) : repeated;
            is_present[(size_t)rank] = true;
        }
    }
    json_t *missing = json_array();
    size_t count = 0;
    for (size_t rank = 0; is_present != NULL && rank < (size_t)expected; rank++) {
        if (!is_present[rank] && count++ < MOST_LISTED) {
            json_array_append_new(missing, json_integer((json_int_t)rank));
        }
    }
    if (count > 0) {
        cluster_warn(merged, "missing_rank", "No result%s from rank %s, so the total may be too low.",
                     launch->title, list_some(missing, count).text);
        json_array_extend(json_object_get(merged, "missing_ranks"), missing);
    }
    if (repeated != NULL && report_number(repeated->cluster, "ranks") > 0) {
        cluster_warn(
            merged, "repeated_rank",
            "Rank %d%s has more than one result, as in %s, and all are counted; leave out any that an "
            "earlier run wrote.",
            (int)report_number(repeated->cluster, "rank"), launch->title, repeated->origin);
    }
    json_decref(missing);
    free(is_present);
}

/* Arrays of the parts' indices. Slurm's own ranks always go by step. */
static json_t *sort_into_launches(const cluster_parts *parts, bool by_step) {
    json_t *launches = json_object();
    for (size_t i = 0; i < parts->count; i++) {
        const json_t *cluster = parts->at[i].cluster;
        const bool may_span_steps =
            report_text_is(cluster, "launcher", "torch") || report_text_is(cluster, "launcher", "mpi");
        char key[512];
        jm_format_text(key, sizeof key, "%.100s/%.100s/%.200s/%d", report_text(cluster, "job"),
                       by_step || !may_span_steps ? report_text(cluster, "step") : "*",
                       report_text(cluster, "launch"),
                       cluster == NULL  ? -1
                       : may_span_steps ? (int)fmax(report_number(cluster, "ranks"), 0) + 1
                                        : 0);
        jm_repair_utf8(key);
        if (json_object_get(launches, key) == NULL) {
            json_object_set_new(launches, key, json_array());
        }
        json_array_append_new(json_object_get(launches, key), json_integer((json_int_t)i));
    }
    return launches;
}

/* mpirun reaches other nodes through a step, and torchrun may be given one for each node. More results than
 * ranks show that each step is a launch of its own. */
static bool launches_span_steps(const cluster_parts *parts, json_t *launches) {
    for (void *at = json_object_iter(launches); at != NULL; at = json_object_iter_next(launches, at)) {
        const struct launch launch = {parts, json_object_iter_value(at), ""};
        if ((double)json_array_size(launch.members) >
            report_number(member_of(&launch, 0)->cluster, "ranks")) {
            return false;
        }
    }
    return true;
}

static struct launch launch_at(const cluster_parts *parts, const json_t *launches, void *at) {
    struct launch launch = {parts, json_object_iter_value(at), ""};
    const char *step = report_text(member_of(&launch, 0)->cluster, "step");
    if (json_object_size(launches) > 1 && *step != '\0') {
        jm_format_text(launch.title, sizeof launch.title, " of step %s", step);
    }
    return launch;
}

void cluster_take_census(const cluster_parts *parts, json_t *merged) {
    json_t *steps = sort_into_launches(parts, true), *joined = sort_into_launches(parts, false);
    json_t *launches = launches_span_steps(parts, joined) ? joined : steps, *all_missing = json_object();
    for (void *at = json_object_iter(steps); at != NULL; at = json_object_iter_next(steps, at)) {
        const struct launch step = launch_at(parts, steps, at);
        find_missing_nodes(&step, merged, all_missing);
    }
    const struct cluster_part *jobless = NULL;
    for (void *at = json_object_iter(launches); at != NULL; at = json_object_iter_next(launches, at)) {
        const struct launch launch = launch_at(parts, launches, at);
        jobless =
            *report_text(member_of(&launch, 0)->cluster, "job") == '\0' ? member_of(&launch, 0) : jobless;
        find_missing_ranks(&launch, merged);
    }
    if (jobless != NULL && json_object_size(launches) > 1) {
        cluster_warn(
            merged, "mixed_launches",
            "%s was not started together with some of the others, and names no job; all are counted.",
            jobless->origin);
    }
    if (json_object_size(all_missing) + json_array_size(json_object_get(merged, "missing_ranks")) > 0) {
        json_object_set_new(merged, "partial", json_true());
    }
    json_decref(all_missing);
    json_decref(steps);
    json_decref(joined);
}
